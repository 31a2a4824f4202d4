/* Connections between a socket that the manager gave and one on the session's loopback. */
#pragma once

#include "common/peer.h"

/* port.connect: dials the port, and relays to the call's descriptor. */
void tunnel_on_connect(struct peer_call *call, void *context);

/* Relays between fd, which it takes, and the call's descriptor. Answers the call. */
void tunnel_start(struct peer_call *call, int fd);
