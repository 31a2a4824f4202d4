/* One overlay, put together on the stage of stage.h. Add its lower layers from the top down. */
#pragma once

#include "common/buffer.h"

/* All zeroes is one with no layers. */
struct overlay {
	struct buffer lowers;
};

#define AUTO_OVERLAY __attribute__((cleanup(overlay_finish)))

void overlay_finish(struct overlay *overlay);

/* Adds a directory that deskbox has made on the stage, as it is. */
int overlay_add_staged(struct overlay *overlay, const char *path);

/*
 * Adds any directory, which has been opened in this mount namespace: see tree_reopen. Unless
 * userns_fd is -1, its owners are taken as ids inside that user namespace. Returns -EOPNOTSUPP if
 * its file system cannot do that.
 */
int overlay_add(struct overlay *overlay, int dir_fd, int userns_fd);

/*
 * Mounts it with those MS_ flags on the directory `target`, an absolute path within the tree at
 * `root`. No link is followed there. Its writes go to the directory `upper`, beside which this
 * makes the work directory. With NULL it is read-only, and needs two layers. May be repeated.
 */
int overlay_mount(struct overlay *overlay, const char *upper, const char *root, const char *target,
		  unsigned long flags);
