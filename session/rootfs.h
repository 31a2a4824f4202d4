/* A session's file system, put together outside it: overlays whose writes all go to one tmpfs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/fault.h"
#include "session/identity.h"

struct rootfs {
	int tree_fd;	 /* The root with all its mounts, for the session to attach. */
	int original_fd; /* The same files, read-only, and untouched by the session's writes. */
	int disk_fd;	 /* The tmpfs. */
	bool id_mapped;	 /* Root inside owns what root owns in the lower layers. */
};

/*
 * The caller has entered its workshop, with a template as its working directory. userns_fd is the
 * session's user namespace, whose maps are written. No mount is left in the caller's namespace.
 */
int rootfs_build(struct rootfs *ret, const struct identity *identity, int userns_fd,
		 uint64_t disk_mb, struct fault *fault);
void rootfs_finish(struct rootfs *rootfs);

/* Fails if the disk holds more than that already. */
int rootfs_resize(const struct rootfs *rootfs, uint64_t disk_mb);

/* Returns the bytes written so far, or a negative errno. */
int64_t rootfs_usage(const struct rootfs *rootfs);
