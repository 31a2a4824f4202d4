/* A worker's standard error, passed on to ours as inert lines that say whose they are. */
#pragma once

#include "common/limits.h"

/* A longer line is split. */
#define RELAY_LINE_MAX KIB

/* For one worker over the whole session. What comes after is read and dropped. */
#define RELAY_BYTES_MAX (256 * KIB)
#define RELAY_LINES_MAX 2000

struct relay;

/* The caller keeps name alive. */
int relay_new(struct relay **ret, const char *name);

/* Passes on what is still in the pipe first. */
void relay_free(struct relay *relay);

/* The end that workers write to, which stays the relay's. */
int relay_input(const struct relay *relay);

/* Logs a line about the worker, after what it wrote itself and within the same bounds. */
void relay_remark(struct relay *relay, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
