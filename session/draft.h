/*
 * A draft is a new layer that its writer holds, and that no record names yet. So a writer that dies
 * leaves only what layer_collect removes. One that is never published serves as scratch space.
 */
#pragma once

#include "session/layer.h"

struct draft {
	const struct catalog *catalog;
	struct layer layer; /* Its id goes in the record. */
	int files_fd;	    /* The directory to fill: empty, with mode 0755. */
	bool is_published;
};

#define DRAFT_EMPTY ((struct draft){ .layer.lock_fd = -1, .files_fd = -1 })
#define AUTO_DRAFT __attribute__((cleanup(draft_finish)))

/* draft is DRAFT_EMPTY. catalog was opened with `create`, and outlives it. */
int draft_init(struct draft *draft, const struct catalog *catalog, struct fault *fault);

/* Lets go of it. Unless it has been published it is removed, whatever it holds. */
void draft_finish(struct draft *draft);

struct publication {
	enum record_kind kind;
	const char *name;
	bool replace;
	json_t *record; /* As in record.h. It gets `version`, and `created` if it has none. */

	/* The new layers among those that it names. */
	struct draft *drafts;
	size_t draft_count;
};

/*
 * Syncs the store's file system, and then gives the name in one step. A failure or a crash leaves
 * the name as it was. The layers of a record that is replaced stay until layer_collect.
 */
int draft_publish(const struct catalog *catalog, const struct publication *publication,
		  struct fault *fault);
