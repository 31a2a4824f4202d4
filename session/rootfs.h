/*
 * A session's file system, put together outside it: overlays whose writes all go to one disk.
 * docs/store.md says in which order their layers are.
 */
#pragma once

#include <stdbool.h>

#include "common/fault.h"
#include "session/disk.h"
#include "session/gpu.h"
#include "session/identity.h"
#include "session/shares.h"
#include "session/stack.h"

/*
 * Each part is a mount with an upper directory of its own. A snapshot's layer has them all in one
 * tree, each at its target, and an absolute redirect in it is relative to the part that it is in.
 */
enum rootfs_part {
	ROOTFS_ROOT,
	ROOTFS_USR,  /* Only without an image. */
	ROOTFS_DPKG, /* Likewise, and only if the host has that directory. */
	ROOTFS_TMP,  /* Its upper directory is mounted as it is, unless a layer has files there. */
	ROOTFS_PART_COUNT,
};

/* Where the session sees it, such as "/usr". */
const char *rootfs_target(enum rootfs_part part);

struct rootfs_spec {
	struct disk_spec disk;
	int disk_places[DISK_PLACE_COUNT];
	struct gpu gpu;		   /* Borrowed. */
	const struct stack *stack; /* NULL for none. */
	struct shares shares;
};

struct rootfs {
	int tree_fd;	 /* The root with all its mounts, for the session to attach. */
	int original_fd; /* The same files, read-only, and untouched by the session's writes. */
	struct disk disk;
	bool id_mapped; /* Root inside owns what root owns in all the lower layers. */
};

#define ROOTFS_EMPTY ((struct rootfs){ .tree_fd = -1, .original_fd = -1, .disk = DISK_EMPTY })

/*
 * The caller has entered its workshop, with a template as its working directory. userns_fd is the
 * session's user namespace, whose maps are written. No mount is left in the caller's namespace.
 */
int rootfs_build(struct rootfs *ret, const struct rootfs_spec *spec,
		 const struct identity *identity, int userns_fd, struct fault *fault);
void rootfs_finish(struct rootfs *rootfs);

/*
 * Returns the directory with what the session has written to that part, or -ENOENT if it has no
 * such part. It is as overlayfs keeps it, with the host's ids, and all of it is the session's work.
 */
int rootfs_open_upper(const struct rootfs *rootfs, enum rootfs_part part);

/* For view.h: returns only the read-only tree, without the top `skipped` layers and unmapped. */
int rootfs_build_view(const struct stack *stack, size_t skipped, struct fault *fault);
