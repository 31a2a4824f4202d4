/*
 * Finds out when a program has read all the events sent to it so far. It reads them in order, so
 * when it answers a ping it has had those before it. One ping is out at a time.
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

/* These two need the link entered. */

/* By _NET_WM_PING. Returns 1 if one went out, and 0 if the focused program does not take them. */
int ping_focused_program(struct ping *ping);

/* If there is no window manager, the server answers in its place. */
void ping_window_manager(struct ping *ping);

/* Stops waiting. Returns true if an answer was still due. */
bool ping_cancel(struct ping *ping);
