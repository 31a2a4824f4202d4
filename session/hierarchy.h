/* Where on this machine the sessions' cgroups can go: beneath our own, or beneath a named one. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "session/cgroup.h"

struct hierarchy {
	struct cgroup parent; /* Has only the controllers that we may use. */

	/* On v2, after moving into a leaf: the cgroup that holds it, and the one that we left. */
	int top_fd;
	int home_fd;
	pid_t companion;
	bool named;
};

/*
 * `named` is the value of --cgroup, or NULL. With it, this process moves there, and so its children
 * outlive the service that started it.
 *
 * On v2 a cgroup cannot have both processes and limited children. If ours holds only this process
 * and `companion` (0 for none), both move into a leaf. If it holds others, it cannot be used.
 */
void hierarchy_init(struct hierarchy *hierarchy, const char *named, pid_t companion);

/* Opens the memory cgroup that sessions count against, even if we may not use it. Or gives -1. */
int hierarchy_open_memory(const struct hierarchy *hierarchy);

/* Moves back and removes the leaf, unless keepers still live in it. */
void hierarchy_finish(struct hierarchy *hierarchy);

/*
 * Returns the directory of a cgroup in the hierarchy that has `controller`, to be freed, or NULL.
 * mountinfo and membership are the texts of /proc/self/mountinfo and /proc/self/cgroup. The cgroup
 * is our own, or `named`: a path within the hierarchy, or a directory under its mount point.
 */
char *hierarchy_locate(const char *mountinfo, const char *membership, const char *controller,
		       const char *named);
