/*
 * Deletions in a layer. An entry ".wh.NAME" hides NAME, and ".wh..wh..opq" all of its directory,
 * but only what lower layers have put there, wherever in the layer it comes.
 */
#pragma once

#include "session/store/hashset.h"

#define WHITEOUT_PREFIX ".wh."
#define WHITEOUT_OPAQUE ".wh..wh..opq"

/*
 * The newcomers are what the present layer has made, in a tree that has the lower ones too. This
 * adds a clean path, and the directories above it.
 */
int newcomers_add(struct hashset *newcomers, const char *path);

/* Removes what is older than the layer at `name` in dir_fd, whose path is `directory`. */
int whiteout_apply(struct hashset *newcomers, int dir_fd, const char *directory, const char *name);

/* The same for all that is in dir_fd. */
int whiteout_apply_opaque(struct hashset *newcomers, int dir_fd, const char *directory);

/* These write them as an overlay does, in a tree that has the one layer. */
int whiteout_keep(int dir_fd, const char *name);
int whiteout_keep_opaque(int dir_fd);
