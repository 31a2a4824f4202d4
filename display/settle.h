/*
 * The display's part of `step` and `screen.wait`. The manager starts a lookout, waits on it as
 * often as it likes, and ends it. While there is one, every frame is fetched. docs/protocol.md has
 * the calls.
 */
#pragma once

#include "display/capture.h"
#include "display/input.h"

#define SETTLE_LOOKOUTS_MAX 64

struct settle;

/* It lasts as long as the process. */
struct settle *settle_new(struct xlink *link, struct capture *capture, struct input *input);

/* Each takes call. */
void settle_start(struct settle *settle, struct peer_call *call);
void settle_wait(struct settle *settle, struct peer_call *call);
void settle_end(struct settle *settle, struct peer_call *call);

/* Ends the lookouts of a manager that has gone. */
void settle_forget(struct settle *settle, const struct peer *manager);
