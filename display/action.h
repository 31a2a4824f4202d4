/* One call of input, as a series of steps with waits between them. */
#pragma once

#include "display/devices.h"
#include "display/ping.h"
#include "display/selection.h"

enum {
	ACTION_DONE,
	ACTION_WAITING,
};

struct action {
	struct devices *devices;
	struct ping *ping;
	struct selection *selection;

	void *context; /* What input_run was given, or NULL for a call. */

	void *state;	  /* The type's own: state_size bytes, which start as zeroes. */
	uint64_t wait_ms; /* Before the next step. News of a ping or a paste cuts it short. */
	json_t *result;	  /* NULL for an empty one. */

	/* The last step may set this if the server is known to have done all that was sent. */
	bool is_synced;
};

/* An error from start or step comes with a fault, unless it is the -EPROTO of display/xlink.h. */
struct action_type {
	size_t state_size;

	/*
	 * Checks everything that can be checked beforehand. The link is entered. It may be a dry
	 * run, so it sends no input, and uses only devices and its state.
	 */
	int (*start)(struct action *action, const json_t *params, struct fault *fault);

	/* Returns ACTION_DONE, ACTION_WAITING or an error. The link is entered. */
	int (*step)(struct action *action, struct fault *fault);

	/* Optional. Frees what the state holds, however far the action got. */
	void (*finish)(struct action *action);
};

/* For a step to end with. */
static inline int action_wait(struct action *action, uint64_t wait_ms)
{
	action->wait_ms = wait_ms;
	return ACTION_WAITING;
}

extern const struct action_type action_mouse_move;
extern const struct action_type action_mouse_click;
extern const struct action_type action_mouse_down;
extern const struct action_type action_mouse_up;
extern const struct action_type action_mouse_drag;
extern const struct action_type action_mouse_scroll;
extern const struct action_type action_keyboard_type;
extern const struct action_type action_keyboard_press;
extern const struct action_type action_keyboard_down;
extern const struct action_type action_keyboard_up;
extern const struct action_type action_clipboard_get;
extern const struct action_type action_clipboard_set;
extern const struct action_type action_window_list;
extern const struct action_type action_window_focus;
extern const struct action_type action_window_close;
