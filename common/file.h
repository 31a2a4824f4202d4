/* Whole files, read and written with blocking calls. Paths are relative to dir_fd, as in openat. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "common/buffer.h"

int file_write_all(int fd, const void *data, size_t size);

/* Appends the rest of fd to out, with an uncounted NUL after it. Past max bytes, -EFBIG. */
int file_read_all(int fd, size_t max, struct buffer *out);

/* The same for a path. */
int file_read(int dir_fd, const char *path, size_t max, struct buffer *out);

/* Writes text to a file that exists, such as one under /proc or in a cgroup. */
int file_set(int dir_fd, const char *path, const char *text);

/* Makes a file that does not exist yet, with exactly that mode. */
int file_create(int dir_fd, const char *path, mode_t mode, const void *data, size_t size);

/* Makes a directory and its missing parents. */
int file_make_directories(int dir_fd, const char *path, mode_t mode);

static inline int64_t file_modified_ns(const struct stat *status)
{
	return status->st_mtim.tv_sec * INT64_C(1000000000) + status->st_mtim.tv_nsec;
}
