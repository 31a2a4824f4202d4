/* Running one of the host's own programs, such as mke2fs, to its end. */
#pragma once

#include "common/buffer.h"
#include "common/fault.h"

#define UTILITY_TIMEOUT_S 60
#define UTILITY_OUTPUT_MAX (16 * MIB)

/* Where the program gets the caller's file. */
#define UTILITY_FILE "/proc/self/fd/3"

/* Looks in the system's directories, whatever PATH says. Returns a path to be freed, or NULL. */
char *utility_find(const char *name);

/*
 * Blocks until argv[0] has ended well, and appends all that it printed to out, with an uncounted
 * NUL. file_fd may be -1. A program that is not installed gives -ENOENT.
 */
int utility_run(const char *const *argv, int file_fd, struct buffer *out, struct fault *fault);
