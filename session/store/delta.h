/*
 * How a snapshot's merged files differ from its base, as one OCI layer tells it. The layers say
 * where to look, and the kernel's view says what is there. So a renamed directory comes with all
 * its files, and nothing comes that a later layer has deleted. No link is followed.
 */
#pragma once

#include <sys/stat.h>

#include "session/parcel.h"
#include "session/stack.h"

struct delta_entry {
	const char *path; /* As from parcel_clean_path. */

	/* Where it is. With -1 the entry is a whiteout, whose path has the name that says so. */
	int dir_fd;
	const char *name;
	struct stat status;
};

struct delta {
	const struct stack *stack;
	int view_fd, base_fd; /* From view_open: of all the layers, and of none. */

	/* Called in the same order on every walk, and for a directory before what is in it. */
	int (*visit)(const struct delta_entry *entry, void *context);
	void *context;

	char path[PARCEL_PATH_SIZE]; /* After a failure, where that was. */
};

/*
 * Returns visit's error, -ENAMETOOLONG for a path that an import would refuse, or -EILSEQ for a
 * file with the name of a whiteout.
 */
int delta_walk(struct delta *delta);
