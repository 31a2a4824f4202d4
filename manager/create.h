/* session.create: a warm session if one fits, and otherwise a cold one when its turn comes. */
#pragma once

#include "manager/call.h"

/* Gets the keeper's description of a session that is ready. call->session is set by then. */
typedef void create_done_fn(struct call *call, json_t *description);

/* If a step fails, the call fails with its fault, once nothing is left of the session. */
void create_session(struct call *call, create_done_fn *on_ready);

/* The caller has gone, so its session need not wait for a `setup` script or a page. */
void create_abandon(struct call *call);
