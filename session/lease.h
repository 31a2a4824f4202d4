/*
 * Directories that last as long as some process holds them open. A lease is a descriptor with a
 * lock on it, so it passes to children and ends with its last holder, however that one dies.
 */
#pragma once

#include <sys/types.h>

/* Makes the directory `name`, which must be new, and returns the lease on it. */
int lease_create(int parent_fd, const char *name, mode_t mode);

/* Frees whatever else belonged to the directory `name`. If it fails, the directory stays. */
typedef int lease_release_fn(const char *name, void *context);

/*
 * Removes the directories in parent_fd that nobody holds, calling release first unless it is NULL.
 * Returns how many of those it could not remove yet, or a negative errno.
 */
int lease_sweep(int parent_fd, lease_release_fn *release, void *context);
