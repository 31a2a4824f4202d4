/*
 * Where a root is put together: a tmpfs that is mounted on the template for that time. All paths
 * are relative to the template, so that the mount options, which the session can read, tell nothing
 * of the host.
 */
#pragma once

#include <sys/types.h>

#include "session/identity.h"
#include "session/template.h"

#define STAGE TEMPLATE_STAGE "/"

/*
 * The session's root, and the read-only view of it as it began. An image or a snapshot may have
 * put a link anywhere in these but at /dev, /proc, /sys and /tmp, so never follow a path into
 * them: use tree_open_beneath or overlay_mount.
 */
#define STAGE_TREE STAGE "tree"
#define STAGE_ORIGINAL STAGE "original"

/* The session's disk. What else is made on the stage does not count against it. */
#define STAGE_DISK STAGE "disk/"

/* For /dev, which is always in memory. It is the same as STAGE_DISK where that is too. */
#define STAGE_MEMORY STAGE "memory/"

struct stage_directory {
	const char *path; /* NULL ends a list. */
	mode_t mode;
	uid_t owner; /* And group, as inside the session. */
};

/* Makes each, in order, at prefix and then its path. */
int stage_make(const char *prefix, const struct stage_directory *list,
	       const struct identity *identity);
