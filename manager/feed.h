/*
 * A session's events on their way to its subscribers. While there are any, the manager has a copy
 * of the keeper's log, and a subscriber is only a place in it. So one that does not read costs
 * nothing more, and goes on from there when it reads again.
 *
 * The copy is kept up when a subscriber's connection breaks. The session may end before that one is
 * back, and then there is no keeper to ask.
 */
#pragma once

#include "manager/call.h"

/* Runs events.subscribe. */
void feed_subscribe(struct call *call);

/* Borrows an event that the session's keeper has logged. */
void feed_add(struct session *session, json_t *event);

/* The keeper has gone, and so the last event, `ended`, is the manager's to give. */
void feed_end(struct session *session);
