/*
 * The store of images and snapshots, DATA/store. docs/store.md has its layout and its locks. Any
 * number of processes, on any number of machines, may use one at once, and may die at any point.
 *
 *   record.h   what a record holds
 *   catalog.h  opening the store; reading, listing and deleting names
 *   layer.h    holding layers, and collecting those that nothing needs
 *   draft.h    filling a new layer, and publishing a name
 *   stack.h    the held layers of one image or snapshot, as a session is built on them
 *   view.h     their merged files, outside a session
 *
 * Every call blocks. Names may come from anyone: they are checked here, by common/store.h.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/fault.h"
#include "common/store.h"
#include "session/record.h"

/* In the data directory. */
#define CATALOG_DIR "store"

/* In the store. */
#define CATALOG_LAYERS "layers"
#define CATALOG_TRASH "trash"
#define CATALOG_MOUNT_POINT "mnt"

/* Of each kind. */
#define CATALOG_NAMES_MAX 10000

#define CATALOG_LOCK_TIMEOUT_S 60

struct catalog {
	int fd;	    /* -1 for a store that has not been made, which reads as empty. */
	char *path; /* For messages only. */
};

#define CATALOG_EMPTY ((struct catalog){ .fd = -1 })
#define AUTO_CATALOG __attribute__((cleanup(catalog_finish)))

/*
 * Opens the store in the data directory data_fd, and with `create` makes it if it is missing. One
 * that is another user's gives permission_denied, and another format unsupported. catalog is
 * CATALOG_EMPTY, and catalog_finish is due either way.
 */
int catalog_open(struct catalog *catalog, int data_fd, bool create, struct fault *fault);
void catalog_finish(struct catalog *catalog);

/* The directory of that kind's records, in the store. */
const char *catalog_directory(enum record_kind kind);

/*
 * Takes the store's lock, LOCK_SH or LOCK_EX, until the returned descriptor is closed. While it is
 * held no name changes and no layer is collected, and sessions may be waiting: be brief.
 */
int catalog_lock(const struct catalog *catalog, int operation, struct fault *fault);

/* A new array of the names, sorted. */
int catalog_names(const struct catalog *catalog, enum record_kind kind, json_t **ret,
		  struct fault *fault);

/*
 * The caller owns *ret, a checked record. An unknown name gives -ENOENT, with not_found and a
 * message that says which there are. Nothing holds the layers: stack_open does that.
 */
int catalog_read(const struct catalog *catalog, enum record_kind kind, const char *name,
		 json_t **ret, struct fault *fault);

/* Fails as draft_publish would for that name, so that long work need not be done in vain. */
int catalog_check_vacancy(const struct catalog *catalog, enum record_kind kind, const char *name,
			  bool replace, struct fault *fault);

/* Removes the name, whatever its record holds. Its layers stay until layer_collect. */
int catalog_delete(const struct catalog *catalog, enum record_kind kind, const char *name,
		   struct fault *fault);

/* Returns once the names of that kind are on the disk. */
int catalog_sync_names(const struct catalog *catalog, enum record_kind kind);
