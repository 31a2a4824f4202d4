/* Starting programs with exactly the descriptors, signals and identity that we choose. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#define SPAWN_FDS_MAX 64

/*
 * For a child between fork and exec. Descriptor i becomes a copy of fds[i], or /dev/null for -1.
 * Every other one is closed on exec, and signals go back to their defaults. If keep is not NULL,
 * that descriptor is moved out of the way first, and *keep is its new number.
 */
int spawn_arrange(const int *fds, size_t count, int *keep);

/*
 * fork, with every signal blocked in the child until spawn_arrange. Otherwise a signal that came in
 * between would run the parent's handler. Returns a negative errno on failure.
 */
pid_t spawn_fork(void);

/* Becomes that user and that group for good, with no other groups. */
int spawn_become(uid_t uid, gid_t gid);

/* 0 to 255 for an exit, and 128 + N for signal N, from the status that wait gave. */
int spawn_exit_code(int status);

/* Opens the file at `relative` to the directory of this executable, with flags and O_CLOEXEC. */
int spawn_open_beside_self(const char *relative, int flags);
