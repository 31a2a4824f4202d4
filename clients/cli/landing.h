/*
 * Putting what a session sends into a local directory, and nowhere else. A name is a path from
 * root_fd. One that is absolute, or has an empty, "." or ".." part, is -EXDEV. No link is followed,
 * so one on the way is -ENOTDIR. Modes lose setuid, setgid and the sticky bit.
 */
#pragma once

#include "common/staging.h"

/* Returns 1 if it is new, and then only its owner can enter it until landing_close_directory. */
int landing_make_directory(int root_fd, const char *name);
int landing_close_directory(int root_fd, const char *name, mode_t mode);

/* A file or a link replaces only a file or a link. */
int landing_open_file(int root_fd, const char *name, struct staging *staging);
int landing_commit_file(struct staging *staging, const char *name, mode_t mode);
int landing_make_link(int root_fd, const char *name, const char *target);
