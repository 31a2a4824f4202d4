/*
 * Writes the entries of layers into a directory that nothing else writes to. The parcels may hold
 * anything. The kernel resolves each path with that directory as its root, and the last name of a
 * path is never followed, so nothing outside is reached.
 */
#pragma once

#include "common/fault.h"
#include "session/parcel.h"
#include "session/store/omissions.h"
#include "session/store/settling.h"
#include "session/store/whiteout.h"

struct extraction {
	/* Set by the caller, after EXTRACTION_EMPTY. */
	bool keeps_whiteouts; /* Each tree gets one layer, in an overlay's form. */
	uint64_t size_max, entries_max;
	struct fault *fault;

	/* Over all trees. */
	uint64_t written, entries;
	uint64_t size; /* On the disk, of the trees that have been closed. */
	struct omissions omissions;

	bool gives_owners;
	int root_fd; /* The caller's. */
	size_t layers;
	struct hashset newcomers;
	struct hashset devices; /* The paths of those that were left out. */
	struct settling settling;

	/* The directory of the last entry. The next is likely to have the same. */
	int parent_fd;
	char parent[PARCEL_PATH_SIZE];

	/* The entry under way. Only a new file or a directory has a descriptor. */
	struct parcel_entry entry;
	char path[PARCEL_PATH_SIZE];
	int fd;
	uint64_t offset;
};

#define EXTRACTION_EMPTY ((struct extraction){ .root_fd = -1, .parent_fd = -1, .fd = -1 })

void extraction_finish(struct extraction *x);

/* Starts a layer. root_fd is the same for each, until extraction_close_tree. */
int extraction_start_layer(struct extraction *x, int root_fd);

/* Takes PARCEL_ENTRY, PARCEL_DATA and PARCEL_ATTRIBUTE, and refuses any other. */
int extraction_take(struct extraction *x, struct parcel parcel);

/* Completes the tree, if one has been started. */
int extraction_close_tree(struct extraction *x);
