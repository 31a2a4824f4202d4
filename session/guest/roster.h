/* The session's long-running processes by their numbers, and the methods that name them. */
#pragma once

#include "common/peer.h"

void roster_on_start(struct peer_call *call, void *context);
void roster_on_attach(struct peer_call *call, void *context);
void roster_on_write(struct peer_call *call, void *context);
void roster_on_signal(struct peer_call *call, void *context);
void roster_on_resize(struct peer_call *call, void *context);
void roster_on_wait(struct peer_call *call, void *context);
void roster_on_abandon(struct peer_call *call, void *context);
void roster_on_await(struct peer_call *call, void *context);
void roster_on_list(struct peer_call *call, void *context);
