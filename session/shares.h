/*
 * The host directories that one session has asked for. Each is the lower layer of an overlay, which
 * also keeps the session from the host's sockets and FIFOs in it: an overlay's are its own.
 */
#pragma once

#include <jansson.h>

#include "common/fault.h"
#include "common/folder.h"
#include "common/store.h"
#include "session/identity.h"

struct share {
	char name[STORE_NAME_MAX + 1];
	const char *path;
};

/* All zeroes is none. */
struct shares {
	size_t count;
	struct share list[FOLDER_SHARES_MAX];
};

/* names is an array, or NULL. offers is a list of offer.h, which has to outlive the shares. */
int shares_choose(struct shares *ret, char *const *offers, const json_t *names,
		  struct fault *fault);

/* Returns an array of their names. */
json_t *shares_names(const struct shares *shares);

/* On the stage of stage.h: the first before the session's root is mounted, the second after. */
int shares_make_mount_points(const struct shares *shares, const struct identity *identity);
int shares_mount(const struct shares *shares, const struct identity *identity, struct fault *fault);
