/*
 * Finds out when the focused program has read all the events sent to it so far, by _NET_WM_PING. A
 * program reads its events in order, so when it answers the ping it has had those before it.
 */
#pragma once

#include "common/loop.h"
#include "display/xlink.h"

struct ping;

/*
 * It lasts as long as the process. on_answer runs, under the rules of an xlink_listener, when the
 * program answers or its window goes away.
 */
struct ping *ping_new(struct xlink *link, loop_fn *on_answer, void *context);

/* Needs the link entered. Returns 1 if a ping went out, and 0 if the program does not take them. */
int ping_send(struct ping *ping);

/* Stops waiting. Returns true if an answer was still due. */
bool ping_cancel(struct ping *ping);
