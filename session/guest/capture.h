/* A pipe for a command's output, of which the start is kept and the rest thrown away. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/buffer.h"

struct capture;

/* Keeps the first max bytes. The caller owns *ret_write_fd, the end for the command. */
int capture_new(size_t max, struct capture **ret, int *ret_write_fd);

/* Takes the reading end of a pipe, and empties it until its last writer has gone. */
void capture_discard(int read_fd);

/*
 * Hands over what has been written by now, and returns whether any of it was dropped. The caller no
 * longer owns the capture: it goes on emptying the pipe, so that a process left in the background
 * can still write, and frees itself after the last writer. Accepts NULL.
 */
bool capture_release(struct capture *capture, struct buffer *ret_output);
