/* The store's layers. One lasts for as long as a record names it or a process holds it. */
#pragma once

#include "session/catalog.h"

/* In a layer's directory: the files, with paths and owners as a session sees them. */
#define LAYER_FILES "fs"
#define LAYER_LOCK "lock"

/* A hold. It passes to forks, and ends with layer_release or with its last holder. */
struct layer {
	char id[LAYER_ID_SIZE];
	int lock_fd;
};

/* The caller has the store's lock, under which it has read or made that id. */
int layer_hold(struct layer *ret, const struct catalog *catalog, const char *id);
void layer_release(struct layer *layer);

/* Returns a descriptor of the layer's directory, or of its files. */
int layer_open(const struct catalog *catalog, const char *id);
int layer_open_files(const struct catalog *catalog, const char *id);

/*
 * Removes the layers that nothing names or holds, the drafts of dead processes among them. That
 * takes as long as they are large, but holds up nobody else. While some record cannot be read, any
 * layer may be its own, so this removes none and says why.
 */
int layer_collect(const struct catalog *catalog, struct fault *fault);
