/* The mouse.* actions. Each reads its parameters when it starts, and plans when its turn comes. */
#include <xkbcommon/xkbcommon.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "display/gesture.h"

/* How far Chromium 156 scrolls for one notch of the wheel. */
#define NOTCH_PIXELS 120
#define NOTCHES_MAX 1000

#define KEYSYM_NAME_SIZE 64

struct mouse;
typedef void plan_fn(struct mouse *mouse, struct action *action);

struct mouse {
	plan_fn *plan; /* NULL once it has run. */
	struct gesture gesture;

	bool has_point;
	struct point point; /* For the plan: the pointer's, if none was given. */
	uint8_t button;
	int count;
	struct point notches;
	struct buffer path; /* Of struct point. */
};

static const struct {
	const char *name;
	uint8_t number;
} buttons[] = {
	{ "left", BUTTON_LEFT }, { "middle", BUTTON_MIDDLE },	{ "right", BUTTON_RIGHT },
	{ "back", BUTTON_BACK }, { "forward", BUTTON_FORWARD },
};

static int check_point(const struct action *action, json_int_t x, json_int_t y, struct point *ret,
		       struct fault *fault)
{
	const struct xsetup *screen = xlink_setup(action->devices->link);

	if (x < 0 || x >= screen->width || y < 0 || y >= screen->height)
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"The point (%lld, %lld) is off the screen: x must be from 0 to %d, "
			"and y from 0 to %d.",
			x, y, screen->width - 1, screen->height - 1);

	*ret = (struct point){ (int)x, (int)y };
	return 0;
}

static int read_button(const char *name, uint8_t *ret, struct fault *fault)
{
	for (size_t i = 0; i < ARRAY_SIZE(buttons); i++) {
		if (text_equal(name, buttons[i].name)) {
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

/* Reads whichever of the parameters that these actions share are there. */
static int mouse_start(struct action *action, const json_t *params, plan_fn *plan,
		       struct fault *fault)
{
	struct mouse *mouse = action->state;
	int r = 0;

	mouse->plan = plan;
	mouse->count = (int)field_integer(params, "count");
	mouse->has_point = field_exists(params, "x");
	if (mouse->has_point)
		r = check_point(action, field_integer(params, "x"), field_integer(params, "y"),
				&mouse->point, fault);
	if (r == 0 && field_exists(params, "button"))
		r = read_button(field_text(params, "button"), &mouse->button, fault);
	return r < 0 ? r : read_modifiers(action, params, &mouse->gesture.modifiers, fault);
}

static int mouse_step(struct action *action, struct fault *fault)
{
	struct mouse *mouse = action->state;

	if (mouse->plan) {
		if (!mouse->has_point) {
			if (devices_find_pointer(action->devices) < 0)
				return -EPROTO;
			mouse->point = action->devices->pointer;
		}
		mouse->plan(mouse, action);
		if (!mouse->has_point && !action->result)
			action->result =
				json_pack("{si si}", "x", mouse->point.x, "y", mouse->point.y);
		mouse->plan = NULL;
	}
	return gesture_play(&mouse->gesture, action, fault);
}

static void mouse_finish(struct action *action)
{
	struct mouse *mouse = action->state;

	gesture_finish(&mouse->gesture);
	buffer_finish(&mouse->path);
}

#define MOUSE_ACTION(start)                                           \
	{                                                             \
		sizeof(struct mouse), start, mouse_step, mouse_finish \
	}

/* With a button down this is part of a drag, which programs have to see on its way. */
static void go_to_point(struct mouse *mouse, const struct devices *devices)
{
	const struct point path[] = { devices->pointer, mouse->point };

	if (!mouse->has_point)
		return;
	if (devices->buttons_down == 0 || point_equal(path[0], path[1]))
		gesture_jump(&mouse->gesture, mouse->point);
	else
		gesture_glide(&mouse->gesture, path, ARRAY_SIZE(path));
}

static void prepare_press(struct mouse *mouse, struct devices *devices)
{
	go_to_point(mouse, devices);
	gesture_separate(&mouse->gesture, devices, mouse->button, mouse->point);
	gesture_begin(&mouse->gesture);
}

/* Also mouse.position, which is a move with no point. */
static void move_plan(struct mouse *mouse, struct action *action)
{
	gesture_begin(&mouse->gesture);
	go_to_point(mouse, action->devices);
	action->result = json_pack("{si si}", "x", mouse->point.x, "y", mouse->point.y);
}

static int move_start(struct action *action, const json_t *params, struct fault *fault)
{
	return mouse_start(action, params, move_plan, fault);
}

const struct action_type action_mouse_move = MOUSE_ACTION(move_start);

static void click_plan(struct mouse *mouse, struct action *action)
{
	prepare_press(mouse, action->devices);
	gesture_click(&mouse->gesture, mouse->button, mouse->count);
}

static int click_start(struct action *action, const json_t *params, struct fault *fault)
{
	return mouse_start(action, params, click_plan, fault);
}

const struct action_type action_mouse_click = MOUSE_ACTION(click_start);

static void down_plan(struct mouse *mouse, struct action *action)
{
	prepare_press(mouse, action->devices);
	gesture_press(&mouse->gesture, mouse->button);
}

static int down_start(struct action *action, const json_t *params, struct fault *fault)
{
	return mouse_start(action, params, down_plan, fault);
}

const struct action_type action_mouse_down = MOUSE_ACTION(down_start);

static void up_plan(struct mouse *mouse, struct action *action)
{
	const struct devices *devices = action->devices;

	go_to_point(mouse, devices);
	if (devices->buttons_down != 0 && !point_equal(mouse->point, devices->last_press.point))
		gesture_drop(&mouse->gesture, mouse->button);
	else
		gesture_release(&mouse->gesture, mouse->button);
}

static int up_start(struct action *action, const json_t *params, struct fault *fault)
{
	return mouse_start(action, params, up_plan, fault);
}

const struct action_type action_mouse_up = MOUSE_ACTION(up_start);

static void drag_plan(struct mouse *mouse, struct action *action)
{
	down_plan(mouse, action);
	gesture_glide(&mouse->gesture, (const struct point *)mouse->path.data,
		      mouse->path.size / sizeof(struct point));
	gesture_drop(&mouse->gesture, mouse->button);
}

static int drag_start(struct action *action, const json_t *params, struct fault *fault)
{
	struct mouse *mouse = action->state;
	const json_t *path = json_object_get(params, "path");

	int r = mouse_start(action, params, drag_plan, fault);
	if (r < 0)
		return r;

	for (size_t i = 0; i < json_array_size(path); i++) {
		const json_t *pair = json_array_get(path, i);
		struct point point;

		r = check_point(action, json_integer_value(json_array_get(pair, 0)),
				json_integer_value(json_array_get(pair, 1)), &point, fault);
		if (r < 0)
			return r;
		r = buffer_append(&mouse->path, &point, sizeof(point));
		if (r < 0)
			return fault_errno(fault, r, "Cannot keep the path");
		if (i == 0)
			mouse->point = point;
	}
	mouse->has_point = true;
	return 0;
}

const struct action_type action_mouse_drag = MOUSE_ACTION(drag_start);

static void scroll_plan(struct mouse *mouse, struct action *action)
{
	struct point notches = mouse->notches;

	go_to_point(mouse, action->devices);
	gesture_begin(&mouse->gesture);
	gesture_turn_wheel(&mouse->gesture, notches.y < 0 ? BUTTON_WHEEL_UP : BUTTON_WHEEL_DOWN,
			   abs(notches.y));
	gesture_turn_wheel(&mouse->gesture, notches.x < 0 ? BUTTON_WHEEL_LEFT : BUTTON_WHEEL_RIGHT,
			   abs(notches.x));
}

static int read_notches(const json_t *params, const char *name, int *ret, struct fault *fault)
{
	bool is_pixels = text_equal(field_text(params, "unit"), "pixel");
	json_int_t per_notch = is_pixels ? NOTCH_PIXELS : 1;
	json_int_t limit = NOTCHES_MAX * per_notch;
	json_int_t amount = field_integer(params, name);

	if (amount < -limit || amount > limit)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"%s\" must be from %lld to %lld %s, not %lld.", name, -limit,
				 limit, is_pixels ? "pixels" : "notches", amount);

	/* The nearest, except that a short way is still a way. */
	int notches = (int)((llabs(amount) + per_notch / 2) / per_notch);
	if (notches == 0 && amount != 0)
		notches = 1;
	*ret = amount < 0 ? -notches : notches;
	return 0;
}

static int scroll_start(struct action *action, const json_t *params, struct fault *fault)
{
	struct mouse *mouse = action->state;

	int r = read_notches(params, "dx", &mouse->notches.x, fault);
	if (r == 0)
		r = read_notches(params, "dy", &mouse->notches.y, fault);
	return r < 0 ? r : mouse_start(action, params, scroll_plan, fault);
}

const struct action_type action_mouse_scroll = MOUSE_ACTION(scroll_start);
