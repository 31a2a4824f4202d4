/*
 * Input to one session runs one call at a time, in the order in which the calls came. Whoever has
 * control has a queue of their own, and so never waits for a call of the agent's.
 */
#pragma once

#include "manager/call.h"

#define TURN_QUEUE_MAX 256

/* Returns 1 if the call is the first in the queue, and so may run now. */
int turn_join(struct turns *turns, struct call *call, struct fault *fault);

/* For any call, as it ends. Returns the one that may run now, or NULL. */
struct call *turn_leave(struct call *call);

/* Fails each call that waits, if check refuses it. */
void turn_refuse_waiting(struct turns *turns,
			 int (*check)(const struct call *call, struct fault *fault));
