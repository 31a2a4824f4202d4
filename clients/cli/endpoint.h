/* Where the manager is, and what to show it. */
#pragma once

#include "clients/cli/url.h"
#include "common/fault.h"

#define ENDPOINT_TOKEN_SIZE 1024

struct endpoint {
	struct url url;
	char token[ENDPOINT_TOKEN_SIZE]; /* The token or a ticket. */
	bool token_is_from_file;
};

/*
 * Reads DESKBOX_URL and DESKBOX_TOKEN, and takes whichever is unset from a state directory:
 * state_dir unless it is NULL, else DESKBOX_STATE_DIR, else the user's and then the system's. A
 * directory's token is only ever paired with that directory's own URL.
 */
int endpoint_find(const char *state_dir, struct endpoint *ret, struct fault *fault);
