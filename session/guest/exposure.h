/* Ports on which the guest listens for a client outside. docs/protocol.md has the calls. */
#pragma once

#include "common/peer.h"

void exposure_on_expose(struct peer_call *call, void *context);
void exposure_on_accept(struct peer_call *call, void *context);
void exposure_on_close(struct peer_call *call, void *context);

bool exposure_exists(json_int_t port);
