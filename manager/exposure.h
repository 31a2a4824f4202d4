/*
 * Ports that clients have exposed in sessions. The guest listens, and writes one byte on a socket
 * for each caller. That is all it can say: the port and the id in a notification are ours. The
 * socket is not read while PORT_CALLERS_MAX offers are open or the client is behind, so a guest can
 * send a client no more than that client takes up.
 */
#pragma once

#include "manager/call.h"

#define EXPOSURES_MAX 32 /* For each session. */

/* Run port.expose and port.close. */
void exposure_open(struct call *call);
void exposure_close(struct call *call);

/* Uses up an id, and gives the guest's number for that caller. Returns -ENOENT. */
int exposure_claim(const struct session *session, uint16_t port, const char *id,
		   json_int_t *ret_number);
