/*
 * The small lower layers that are made for each session, on the stage. Their owners are the
 * session's own ids, so what they have is writable without id-mapping. Each holds one directory for
 * each of rootfs_parts that needs one, under the part's name.
 */
#pragma once

#include "session/stack.h"
#include "session/stage.h"

/* Above all other lower layers, so that no image or snapshot can replace a mount point. */
#define SKELETON_TOP STAGE "top/"

/* Above the host's files or the image, and beneath the snapshots. */
#define SKELETON_OWN STAGE "own/"

/* Beneath an image: what one may lack. */
#define SKELETON_DEFAULTS STAGE "defaults/"

int skeleton_make(const struct identity *identity, const struct stack *stack);
