/*
 * The sessions that a client can reach: those of one manager, or of each node in DESKBOX_NODES. A
 * node is a name, which is reached through the client's own URL, or a URL. These calls block.
 */
#pragma once

#include "clients/cli/client.h"

/*
 * nodes is an array that takes the place of DESKBOX_NODES, or NULL. Logs what the list leaves out,
 * and returns how many nodes did not answer. It fails if none did. The caller owns the array *ret.
 */
int roster_list(struct client *client, const json_t *nodes, json_t **ret, struct fault *fault);

/* Makes a whole id of a shortened one, or of NULL if there is only one session. */
int roster_resolve(struct client *client, const char *prefix, char ret[SESSION_ID_SIZE],
		   struct fault *fault);
