/*
 * A person taking over a session: who holds control, whom that stops, and the agent's requests for
 * it. The holder is in the keeper's record too, so that the next manager finds it there.
 */
#pragma once

#include "manager/call.h"

#define CONTROL_REQUESTS_MAX 16

/* Takes up what the session's record says about control. */
void control_restore(struct session *session);

/* Hands control back if the holder's ticket has expired or been revoked. Returns whether. */
bool control_review(struct session *session);

/* The identity of the holder, or NULL. */
const char *control_holder(const struct session *session);

bool control_is_callers(const struct call *call);

/* For each call that has found its session: a call is a sign of its caller's presence. */
void control_admit(struct call *call);

/* Whether the call may go on now. Input that a person has interrupted never does. */
int control_check(const struct call *call, struct fault *fault);

/* While the display is carrying out a change of holder, takes the call until that is done. */
bool control_postpone(struct call *call);

/* These run the methods of the same names. */
void control_take(struct call *call);
void control_release(struct call *call);
void control_request(struct call *call);
void control_get(struct call *call);
