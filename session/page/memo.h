/* Small files in which the page worker leaves word for the next. Any command may change them. */
#pragma once

#include <jansson.h>

/* Replaces the file in one step. After a failure it is as it was. */
int memo_write(const char *path, const char *text);

/* The same, but a failure removes it: on a full disk, none is better than an old one. */
int memo_write_json(const char *path, const json_t *value);

/* The caller owns it. NULL if the file is missing, too large or not JSON. */
json_t *memo_read_json(const char *path, size_t size_max);
