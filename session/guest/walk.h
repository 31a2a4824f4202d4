/*
 * A walk through a directory tree that follows no link below its start. The order is fixed: the
 * names of a directory by their bytes, each followed by what is below it.
 */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "common/buffer.h"

/* One directory's names, without "." and "..", in order. All zeroes is an empty one. */
struct names {
	struct buffer records;
	const struct dirent64 *
		*list; /* d_type is DT_UNKNOWN only if nothing more can be learned. */
	size_t count;
};

#define AUTO_NAMES __attribute__((cleanup(names_finish)))

int names_read(struct names *ret, int dir_fd);
void names_finish(struct names *names);

/* Valid only during the callback that gets it. */
struct walk_entry {
	int dir_fd; /* Holds name. */
	const char *name;
	const char *path;   /* From the start of the walk. */
	unsigned char type; /* As d_type. */
};

enum walk_step {
	WALK_ON,   /* Into it, if it is a directory. */
	WALK_OVER, /* On to the next name. */
	WALK_STOP,
};

/* The callbacks return a walk_step, or a negative errno, which ends the walk. */
struct walk {
	int (*visit)(const struct walk_entry *entry, void *context);

	/* Optional: follows all that is below a directory. error says why it could not be read. */
	int (*leave)(const struct walk_entry *entry, int error, void *context);

	const char *after; /* Optional: visits only what comes after this path. */
	bool is_flat;	   /* Enters no directory. */
	void *context;
};

/* Does not enter a directory whose path is longer than PATH_MAX. Returns 0 or a negative errno. */
int walk_run(const struct walk *walk, int dir_fd);

/* Opens a directory for reading. Returns a negative errno if name is a link. */
int walk_open(int dir_fd, const char *name);

/*
 * For a walk that resumes after a path, or NULL. False if name and all below it come earlier. If
 * name itself came earlier but not all below it, *ret_rest is the path to resume after in there.
 */
bool walk_is_due(const char *name, const char *after, const char **ret_rest);
