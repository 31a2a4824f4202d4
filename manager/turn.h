/* Input to one session runs one call at a time, in the order in which the calls came. */
#pragma once

#include "manager/call.h"

#define TURN_QUEUE_MAX 256

/* Puts the call in its session's queue. Returns 1 if it is the first, and so may run now. */
int turn_join(struct call *call, struct fault *fault);

/* For the first call, as it ends. Returns the one that may run now, or NULL. */
struct call *turn_leave(struct call *call);
