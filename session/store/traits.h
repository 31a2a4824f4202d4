/*
 * What a saved file keeps besides its content: owner, mode, times and extended attributes. `base`
 * is that of the session's identity, and ids become those that the session saw. With 0 the files
 * are all an ordinary user's, and stay so.
 */
#pragma once

#include <sys/stat.h>

/* For a file or a directory. status is that of from_fd. */
int traits_copy(int from_fd, int to_fd, const struct stat *status, uid_t base);

/* For a symbolic link or a FIFO that the caller has just made. It gets no attributes. */
int traits_copy_at(int dir_fd, const char *name, const struct stat *status, uid_t base);

/* Takes from a new directory the ACLs that it has inherited, and would pass on. */
int traits_forget(int dir_fd);
