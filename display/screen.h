/* The methods that look at the screen. They do not wait for input that is queued or under way. */
#pragma once

#include "display/capture.h"

struct screen;

/* It lasts as long as the process. */
struct screen *screen_new(struct xlink *link, struct capture *capture);

/* Each takes call. */
void screen_tell_size(struct screen *screen, struct peer_call *call);
void screen_shoot(struct screen *screen, struct peer_call *call);
