/* What the commands print. Text from a manager or a session never reaches a terminal unescaped. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"
#include "common/fault.h"

/* Writes bytes as they are. If the reader has gone, this process ends quietly by SIGPIPE. */
int output_bytes(int fd, const struct buffer *bytes, struct fault *fault);

/* Each writes whole lines to standard output. */
int output_line(const char *text, struct fault *fault);
int output_json(const json_t *json, struct fault *fault);
int output_json_line(const json_t *json, struct fault *fault);

/* Appends indented JSON and a newline. Whatever a terminal might act on is written as \uXXXX. */
int output_format_json(struct buffer *out, const json_t *json);

/* Appends rows, an array of arrays of strings, escaped and in columns. */
int output_format_table(struct buffer *out, const json_t *rows);

/* Writes such rows to standard output. */
int output_rows(const json_t *rows, struct fault *fault);

/* The same for a heading, which it takes, and a new row for each item. */
int output_table(json_t *heading, const json_t *items, json_t *(*make_row)(const json_t *item),
		 struct fault *fault);

/* A cell for such a table: NAME=VALUE for each label. NULL with no memory. */
json_t *output_format_labels(json_t *labels);

/* Cells too: a number of bytes, and seconds since the epoch as the local date and time. */
json_t *output_format_size(double size);
json_t *output_format_time(double time);
