/* mouse.move and mouse.click. */
#include <xkbcommon/xkbcommon.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "display/action.h"

/* Chromium takes two presses in the same millisecond for one event that it saw twice. */
#define CLICK_GAP_MS 5

/* After this the click is left to a window manager that hangs, and the call goes on. */
#define MANAGER_TIMEOUT_MS 2000

#define KEYSYM_NAME_SIZE 64

struct point {
	int x;
	int y;
};

struct click {
	bool has_point;
	struct point point;
	uint8_t button;
	struct chord modifiers;
	json_int_t count;
	json_int_t done;
	bool is_with_manager;
};

static const struct {
	const char *name;
	uint8_t number;
} buttons[] = {
	{ "left", 1 }, { "middle", 2 }, { "right", 3 }, { "back", 8 }, { "forward", 9 },
};

static int read_point(const struct action *action, const json_t *params, struct point *ret,
		      struct fault *fault)
{
	const struct xsetup *screen = xlink_setup(action->devices->link);
	json_int_t x = field_integer(params, "x");
	json_int_t y = field_integer(params, "y");

	if (!field_exists(params, "x") || !field_exists(params, "y"))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"x\" and \"y\" must be given together.");
	if (x < 0 || x >= screen->width || y < 0 || y >= screen->height)
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"The point (%lld, %lld) is off the screen: x must be from 0 to %d, "
			"and y from 0 to %d.",
			x, y, screen->width - 1, screen->height - 1);

	*ret = (struct point){ (int)x, (int)y };
	return 0;
}

static int read_button(const json_t *params, uint8_t *ret, struct fault *fault)
{
	for (size_t i = 0; i < ARRAY_SIZE(buttons); i++) {
		if (text_equal(field_text(params, "button"), buttons[i].name)) {
			*ret = buttons[i].number;
			return 0;
		}
	}
	return fault_set(fault, FAULT_INVALID_PARAMS,
			 "\"button\" must be left, middle, right, back or forward.");
}

static int read_modifiers(struct action *action, const json_t *params, struct chord *ret,
			  struct fault *fault)
{
	const json_t *text = json_object_get(params, "modifiers");
	struct chord chord = { 0 };
	struct key key;

	if (json_string_length(text) > 0) {
		int r = chord_parse(json_string_value(text), json_string_length(text), &chord,
				    fault);
		if (r == 0)
			r = devices_load_keymap(action->devices);
		if (r < 0)
			return r;
	}

	for (size_t i = 0; i < chord.count; i++) {
		char name[KEYSYM_NAME_SIZE];

		if (keymap_find(&action->devices->keymap, chord.keysyms[i], &key))
			continue;
		xkb_keysym_get_name(chord.keysyms[i], name, sizeof(name));
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"The keyboard has no key %s to hold; use ctrl, shift, alt or super.", name);
	}
	*ret = chord;
	return 0;
}

static int move_start(struct action *action, const json_t *params, struct fault *fault)
{
	return read_point(action, params, action->state, fault);
}

static int move_step(struct action *action, struct fault *fault)
{
	const struct point *point = action->state;

	(void)fault;
	devices_move(action->devices, point->x, point->y);
	action->result = json_pack("{si si}", "x", point->x, "y", point->y);
	return ACTION_DONE;
}

const struct action_type action_mouse_move = {
	.state_size = sizeof(struct point),
	.start = move_start,
	.step = move_step,
};

static int click_start(struct action *action, const json_t *params, struct fault *fault)
{
	struct click *click = action->state;

	click->count = field_integer(params, "count");
	click->has_point = field_exists(params, "x") || field_exists(params, "y");

	int r = click->has_point ? read_point(action, params, &click->point, fault) : 0;
	if (r == 0)
		r = read_button(params, &click->button, fault);
	return r < 0 ? r : read_modifiers(action, params, &click->modifiers, fault);
}

/*
 * The window manager sees each press first, to move the focus, and the pointer is frozen until it
 * passes the press on. The keyboard is not, so without this wait keys would overtake the click.
 */
static int click_once(struct action *action, struct click *click)
{
	if (click->done++ == 0) {
		if (click->has_point)
			devices_move(action->devices, click->point.x, click->point.y);
		devices_press_chord(action->devices, &click->modifiers);
	}
	devices_click(action->devices, click->button);

	click->is_with_manager = true;
	ping_window_manager(action->ping);
	return action_wait(action, MANAGER_TIMEOUT_MS);
}

static int click_step(struct action *action, struct fault *fault)
{
	struct click *click = action->state;

	(void)fault;
	if (!click->is_with_manager)
		return click_once(action, click);

	click->is_with_manager = false;
	ping_cancel(action->ping);
	if (click->done < click->count)
		return action_wait(action, CLICK_GAP_MS);

	devices_release_chord(action->devices, &click->modifiers);
	return ACTION_DONE;
}

const struct action_type action_mouse_click = {
	.state_size = sizeof(struct click),
	.start = click_start,
	.step = click_step,
};
