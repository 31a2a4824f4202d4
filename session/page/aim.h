/*
 * Brings the element of the call's `ref` into view and the page's pointer onto it, trying for a
 * short while if it is moving, covered, hidden or disabled.
 */
#pragma once

#include "session/page/world.h"

enum aim_purpose {
	AIM_SCROLL, /* Only into view. */
	AIM_HOVER,
	AIM_CLICK,
};

/* The state of the errand begins with this, and its kind calls aim_finish. */
struct aim {
	struct world_call call;
	enum aim_purpose purpose;
	int modifiers; /* CDP's bits. */
	void (*on_aimed)(struct errand *errand);

	struct element element;
	uint64_t started_ms;
	int attempt;
	bool is_last;
	bool has_moved; /* The pointer has been sent to the element. */

	/* Each is [x, y]: in the element's frame, in the main frame, and on the screen. */
	json_t *own_point;
	json_t *point;
	json_t *screen_point;
};

/* Either calls on_aimed, or fails the errand with what is in the way. */
void aim_start(struct errand *errand, enum aim_purpose purpose,
	       void (*on_aimed)(struct errand *errand));

/* Presses and releases a button where it has aimed. on_sent follows the last release. */
void aim_click(struct errand *errand, const char *button, int count, errand_step_fn *on_sent);

void aim_finish(struct errand *errand);
