/*
 * The host directories that sessions may ask for. The launcher checks the values of --share, and
 * gives each keeper the offers as arguments, so the manager only ever sends a name. An offer is
 * "NAME=PATH", where the path is absolute and has no link in it.
 */
#pragma once

#include <jansson.h>

#include "common/fault.h"
#include "common/folder.h"

struct offers {
	char *list[FOLDER_OFFERS_MAX + 1]; /* Ends with NULL. */
};

/*
 * values is an array of NAME=DIR, or NULL. No directory may hold, or be within, those that
 * state_fd and data_fd are open on. Call offers_finish whether or not it succeeds.
 */
int offers_init(struct offers *offers, const json_t *values, int state_fd, int data_fd,
		struct fault *fault);
void offers_finish(struct offers *offers);

/* Returns the path that a list of offers has for that name, or NULL. */
const char *offer_find(char *const *list, const char *name);

/* Opens an offer's directory as it is now, in this mount namespace, if it is fit to share. */
int offer_open(const char *name, const char *path, struct fault *fault);
