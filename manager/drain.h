/*
 * Draining: no new sessions, and the manager stops once those that it has, or is creating, have
 * ended. It is in memory only, so the next manager on the same state directory serves again.
 */
#pragma once

#include "manager/client.h"

/* After the last session, for clients to read their answers. */
#define DRAIN_ANSWERS_WAIT_MS 10000

/*
 * on_end is to stop the manager. It is called once, when no session is left or at the deadline.
 * timeout_s is the deadline of a drain that names none, or 0.
 */
void drain_init(double timeout_s, loop_fn *on_end, void *context);

/* The manager is stopping, whether or not it drained. on_end is not called after this. */
void drain_finish(void);

/* May be repeated. A timeout_s above 0 moves the deadline to that long from now. */
void drain_begin(double timeout_s);

/* Fails if the manager is stopping already. */
int drain_cancel(struct fault *fault);

/* Also true while the manager stops. */
bool drain_is_on(void);

/* Sets capacity if drain_is_on. */
int drain_check(struct fault *fault);

/* The result of node.get, which the caller owns. */
json_t *drain_describe(void);

/* Sends the client `node.changed` at each change, for as long as it is connected. */
void drain_follow(struct client *client, bool binary);
