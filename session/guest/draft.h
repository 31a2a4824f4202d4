/* Replacing a file all or nothing: the new contents go to a draft, which a rename puts in place. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "common/fault.h"
#include "common/staging.h"

/* The mode that the file has, or 0644 for a new one. */
#define DRAFT_MODE_KEEP (-1)

struct draft {
	struct staging file; /* Write the contents to its fd. */
	mode_t mode;
	const char *path;
	char *target; /* Where the links at the end of path lead. */
};

#define DRAFT_EMPTY ((struct draft){ .file = STAGING_EMPTY })
#define AUTO_DRAFT __attribute__((cleanup(draft_finish)))

/*
 * Checks that path, which is absolute, is missing or a regular file that the caller may write, or
 * owns and gives a mode. It makes its parents. The draft is DRAFT_EMPTY, and borrows path.
 */
int draft_begin(struct draft *draft, const char *path, int mode, struct fault *fault);
int draft_commit(struct draft *draft, struct fault *fault);

/* Removes a draft that was not committed. */
void draft_finish(struct draft *draft);

/* All of that, for contents that are in memory. */
int draft_replace(const char *path, int mode, const void *data, size_t size, struct fault *fault);

/* Puts a symbolic link at path, in place of anything but a directory, and makes its parents. */
int draft_link(const char *path, const char *target, struct fault *fault);
