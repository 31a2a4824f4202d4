/* Tells the manager when a warm session's image or snapshot has been deleted or replaced. */
#pragma once

#include "common/peer.h"
#include "session/stack.h"

/* Another machine may change the store, so only looking tells. */
#define FRESHNESS_INTERVAL_MS 1000

/* Serves keeper.outdated: answers once the stack is no longer current. One call at a time. */
void freshness_await(struct peer_call *call, const struct stack *stack);

/* Fails the call that waits, if there is one. */
void freshness_finish(void);
