/* The tar file around an image's manifests and layers, whose members are read in any order. */
#pragma once

#include "session/unpack/flow.h"

#define BUNDLE_MEMBERS_MAX 100000
#define BUNDLE_JSON_MAX (4 * MIB)

struct bundle {
	struct reading *reading;
	struct span span; /* Not compressed, and no stream. */
	json_t *members;  /* By path: {offset, size}, or {link}. */
	bool has_root;	  /* It has a /bin, /etc or /usr, and so is no bundle after all. */
};

void bundle_finish(struct bundle *bundle);
#define AUTO_BUNDLE __attribute__((cleanup(bundle_finish)))

/* Whether the tar file that starts with these bytes starts as bundles do, and no root does. */
bool bundle_is_likely(const void *start, size_t size);

/* Fills in the members. */
int bundle_index(struct bundle *bundle);

bool bundle_has(const struct bundle *bundle, const char *path);

/* Follows links among the members. */
int bundle_find(const struct bundle *bundle, const char *path, struct span *ret);

/* Parses a member. It must have that digest, unless that is NULL. ret_digest may be NULL. */
int bundle_load(const struct bundle *bundle, const char *path, const char *digest, json_t **ret,
		char *ret_digest);

/* Refuses the member at path unless the two are equal. */
int bundle_check_digest(const struct bundle *bundle, const char *path, const char *found,
			const char *expected);
