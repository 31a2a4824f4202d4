/*
 * Keeps a canvas equal to the X server's screen. XDamage says where to look, and MIT-SHM fetches
 * those pixels. Nothing is fetched until someone asks.
 */
#pragma once

#include "common/loop.h"
#include "display/canvas.h"
#include "display/xlink.h"

struct capture;

/* Told that the screen may have changed: at least once between a refresh and the next change. */
struct capture_observer {
	loop_fn *on_damage; /* Under the rules of an xlink_listener. */

	/* Optional: a refresh has changed the canvas, somewhere within `damage`. */
	void (*on_change)(void *context, struct rect damage);

	void *context;
	SLIST_ENTRY(capture_observer) next;
};

/* It lasts as long as the process. */
struct capture *capture_new(struct xlink *link);

/* The caller keeps observer alive. */
void capture_observe(struct capture *capture, struct capture_observer *observer);

/* With the link open, makes the canvas the screen as it is at one moment during this call. */
int capture_refresh(struct capture *capture, struct fault *fault);

const struct canvas *capture_canvas(const struct capture *capture);
