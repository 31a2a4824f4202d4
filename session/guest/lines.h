/* Finding the lines of a file that match a pattern. A match never spans lines. */
#pragma once

#include "common/buffer.h"
#include "session/guest/pattern.h"

struct line {
	size_t number;	     /* From 1. */
	const uint8_t *text; /* Without the newline. */
	size_t size;
	size_t match_start;
};

struct lines {
	struct pattern *pattern;
	bool is_narrow;	      /* As from lines_pattern_is_narrow. */
	struct buffer window; /* Kept from file to file. The owner finishes it. */

	/* Returns false to end the search. */
	bool (*on_match)(const struct line *line, void *context);
	void *context;
};

/*
 * True if the pattern can neither match a newline nor look past one, so that many lines can be
 * searched at once. It errs towards false.
 */
bool lines_pattern_is_narrow(const char *source, unsigned int options);

/*
 * Stops at the first block with a NUL in it, which marks a binary file. Returns 0, 1 if on_match
 * ended it, -E2BIG from the pattern, -EMSGSIZE for a line of over 16 MiB, or the error of a read.
 */
int lines_search(struct lines *lines, int fd);
