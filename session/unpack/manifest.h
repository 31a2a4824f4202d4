/* Choosing the one image of a bundle that is wanted, and learning which members make it up. */
#pragma once

#include "session/unpack/bundle.h"

/* Of indexes within indexes: how deep they go, and how many are read in all. */
#define MANIFEST_NESTING_MAX 8
#define MANIFEST_VISITS_MAX 256

struct manifest {
	json_t *document; /* The OCI manifest. NULL for `docker save`. */
	json_t *config;
	char config_digest[PARCEL_DIGEST_SIZE];
	json_t *layers; /* From the bottom up: {path}, with the member's `digest` if that is known.
			 */
};

void manifest_finish(struct manifest *manifest);
#define AUTO_MANIFEST __attribute__((cleanup(manifest_finish)))

/* Whether the bundle has a list of images at all. */
bool manifest_exists(const struct bundle *bundle);

/* ret is all zeroes, and manifest_finish is due either way. */
int manifest_choose(const struct bundle *bundle, struct manifest *ret);

/* Refuses a configuration that is for another kind of machine. */
int manifest_check_platform(struct reading *reading, const json_t *config);
