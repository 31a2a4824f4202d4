#include "display/devices.h"

#include <sys/param.h>
#include <xcb/xcbext.h>
#include <xcb/xkb.h>
#include <xcb/xtest.h>
#include <xkbcommon/xkbcommon-keysyms.h>

#include "common/loop.h"
#include "common/own.h"
#include "display/keysym.h"

/* What every reply has, and its length does not count. */
#define REPLY_HEADER_SIZE 32

/* Xvfb's own keyboard, which nothing uses, and XInput's DeviceKeyRelease among its events. */
#define IDLE_KEYBOARD_ID 7
#define XINPUT_KEY_RELEASE 2

static void fake(struct devices *devices, uint8_t type, uint8_t detail, int x, int y)
{
	xcb_test_fake_input(xlink_connection(devices->link), type, detail, XCB_CURRENT_TIME,
			    xlink_setup(devices->link)->root, (int16_t)x, (int16_t)y, 0);
	if (type == XCB_MOTION_NOTIFY)
		xlink_tell_motion(devices->link);
}

/* The server keeps keys down for a client that has gone, such as our own last connection. */
int devices_open(struct devices *devices)
{
	xcb_connection_t *x = xlink_connection(devices->link);

	if (xlink_require(devices->link, &xcb_test_id) < 0 ||
	    xlink_require(devices->link, &xcb_xkb_id) < 0)
		return -EPROTO;

	AUTO_FREE xcb_xkb_use_extension_reply_t *reply = xcb_xkb_use_extension_reply(
		x, xcb_xkb_use_extension(x, XCB_XKB_MAJOR_VERSION, XCB_XKB_MINOR_VERSION), NULL);
	return reply && reply->supported ? devices_release_all(devices) : -EPROTO;
}

int devices_load_keymap(struct devices *devices)
{
	xcb_connection_t *x = xlink_connection(devices->link);
	xcb_keycode_t first = xlink_setup(devices->link)->first_keycode;
	xcb_keycode_t last = xlink_setup(devices->link)->last_keycode;
	AUTO_FREE xcb_get_keyboard_mapping_reply_t *reply = xcb_get_keyboard_mapping_reply(
		x, xcb_get_keyboard_mapping(x, first, (uint8_t)(last - first + 1)), NULL);

	return reply ? keymap_load(&devices->keymap, reply, first, last) : -EPROTO;
}

int devices_reserve_key(struct devices *devices, uint32_t keysym)
{
	/* On both levels. Given one capital alone, the server puts its small letter on the first.
	 */
	const uint32_t levels[] = { keysym, keysym };

	int code = keymap_reserve(&devices->keymap, keysym);
	if (code <= 0)
		return code;

	xcb_change_keyboard_mapping(xlink_connection(devices->link), 1, (xcb_keycode_t)code,
				    ARRAY_SIZE(levels), levels);
	return 1;
}

/*
 * Chromium 156 takes the text of a key from the present layout, but its KeyboardEvent.key from a
 * copy that it renews only when told of a new keyboard. The server tells that whenever input comes
 * from another device than before. Releasing a key that is up counts, and has no other effect.
 */
void devices_announce_layout(struct devices *devices)
{
	static xcb_extension_t xinput = { .name = "XInputExtension" };
	xcb_keycode_t code = xlink_setup(devices->link)->first_keycode;

	int first_event = xlink_require(devices->link, &xinput);
	if (first_event < 0)
		return;

	xcb_test_fake_input(xlink_connection(devices->link),
			    (uint8_t)(first_event + XINPUT_KEY_RELEASE), code, XCB_CURRENT_TIME,
			    XCB_NONE, 0, 0, IDLE_KEYBOARD_ID);
	fake(devices, XCB_KEY_RELEASE, code, 0, 0);
}

/* The keycodes of a chord in the order of pressing, each once. */
struct fingering {
	size_t count;
	xcb_keycode_t codes[CHORD_KEYS_MAX + 1];
};

static void add_finger(struct fingering *fingering, xcb_keycode_t code)
{
	for (size_t i = 0; i < fingering->count; i++)
		if (fingering->codes[i] == code)
			return;
	fingering->codes[fingering->count++] = code;
}

static struct fingering finger(const struct keymap *keymap, const struct chord *chord)
{
	struct fingering fingering = { 0 };
	struct key key;
	struct key shift;

	for (size_t i = 0; i < chord->count; i++) {
		if (!keymap_find(keymap, chord->keysyms[i], &key))
			continue;
		if (key.needs_shift && keymap_find(keymap, XKB_KEY_Shift_L, &shift))
			add_finger(&fingering, shift.code);
		add_finger(&fingering, key.code);
	}
	return fingering;
}

static bool is_held(const struct keymap *keymap, xcb_keycode_t code)
{
	if (keymap->entries[code].plain == XKB_KEY_Shift_L)
		for (int other = 0; other < KEYMAP_KEYCODES; other++)
			if (keymap->entries[other].holds_shift)
				return true;
	return keymap->entries[code].is_held;
}

void devices_press_chord(struct devices *devices, const struct chord *chord)
{
	struct fingering fingering = finger(&devices->keymap, chord);

	for (size_t i = 0; i < fingering.count; i++) {
		xcb_keycode_t code = fingering.codes[i];

		/* A held modifier already does its work. Any other key has to be struck anew. */
		if (is_held(&devices->keymap, code)) {
			if (keysym_is_modifier(devices->keymap.entries[code].plain))
				continue;
			fake(devices, XCB_KEY_RELEASE, code, 0, 0);
		}
		fake(devices, XCB_KEY_PRESS, code, 0, 0);
	}
}

void devices_release_chord(struct devices *devices, const struct chord *chord)
{
	struct fingering fingering = finger(&devices->keymap, chord);

	for (size_t i = fingering.count; i > 0; i--)
		if (!is_held(&devices->keymap, fingering.codes[i - 1]))
			fake(devices, XCB_KEY_RELEASE, fingering.codes[i - 1], 0, 0);
}

void devices_tap_chord(struct devices *devices, const struct chord *chord)
{
	devices_press_chord(devices, chord);
	devices_release_chord(devices, chord);
}

void devices_hold_chord(struct devices *devices, const struct chord *chord)
{
	struct key key;

	devices_press_chord(devices, chord);
	for (size_t i = 0; i < chord->count; i++) {
		if (keymap_find(&devices->keymap, chord->keysyms[i], &key)) {
			devices->keymap.entries[key.code].is_held = true;
			devices->keymap.entries[key.code].holds_shift |= key.needs_shift;
		}
	}
}

void devices_let_go_chord(struct devices *devices, const struct chord *chord)
{
	static const struct chord shift = { 1, { XKB_KEY_Shift_L } };
	bool held_shift = false;
	struct key key;

	for (size_t i = 0; i < chord->count; i++) {
		if (keymap_find(&devices->keymap, chord->keysyms[i], &key)) {
			struct keymap_entry *entry = &devices->keymap.entries[key.code];

			held_shift |= entry->holds_shift;
			entry->is_held = entry->holds_shift = false;
		}
	}
	devices_release_chord(devices, chord);

	/* "A" may have gone down, and "a" come up. */
	if (held_shift)
		devices_release_chord(devices, &shift);
}

int devices_caps_lock_is_on(struct devices *devices)
{
	xcb_connection_t *x = xlink_connection(devices->link);
	AUTO_FREE xcb_query_pointer_reply_t *reply = xcb_query_pointer_reply(
		x, xcb_query_pointer(x, xlink_setup(devices->link)->root), NULL);

	return reply ? (reply->mask & XCB_MOD_MASK_LOCK) != 0 : -EPROTO;
}

void devices_set_mark(struct devices *devices, bool is_marked)
{
	devices->is_marked = is_marked;
	xcb_xkb_latch_lock_state(xlink_connection(devices->link), XCB_XKB_ID_USE_CORE_KBD,
				 XCB_MOD_MASK_3, is_marked ? XCB_MOD_MASK_3 : 0, false, 0, 0, false,
				 0);
}

int devices_find_pointer(struct devices *devices)
{
	xcb_connection_t *x = xlink_connection(devices->link);
	const struct xsetup *screen = xlink_setup(devices->link);
	AUTO_FREE xcb_query_pointer_reply_t *reply =
		xcb_query_pointer_reply(x, xcb_query_pointer(x, screen->root), NULL);

	if (!reply)
		return -EPROTO;
	devices->pointer.x = MAX(0, MIN(reply->root_x, screen->width - 1));
	devices->pointer.y = MAX(0, MIN(reply->root_y, screen->height - 1));
	return 0;
}

void devices_move(struct devices *devices, struct point point)
{
	devices->pointer = point;
	fake(devices, XCB_MOTION_NOTIFY, 0, point.x, point.y);
}

static void note_press(struct devices *devices, uint8_t button)
{
	struct press *last = &devices->last_press;
	bool is_same = last->button == button && point_equal(last->point, devices->pointer);

	*last = (struct press){
		.button = button,
		.point = devices->pointer,
		.at_ms = loop_now_ms(),
		.previous_at_ms = is_same ? last->at_ms : 0,
		.was_marked = devices->is_marked,
	};
}

void devices_press_button(struct devices *devices, uint8_t button)
{
	if (devices->buttons_down & 1U << button)
		devices_release_button(devices, button);
	if (button < BUTTON_WHEEL_UP || button > BUTTON_WHEEL_RIGHT)
		note_press(devices, button);

	devices->buttons_down |= 1U << button;
	fake(devices, XCB_BUTTON_PRESS, button, 0, 0);
}

void devices_release_button(struct devices *devices, uint8_t button)
{
	devices->buttons_down &= ~(1U << button);
	fake(devices, XCB_BUTTON_RELEASE, button, 0, 0);
}

int devices_release_all(struct devices *devices)
{
	xcb_connection_t *x = xlink_connection(devices->link);
	AUTO_FREE xcb_query_keymap_reply_t *reply =
		xcb_query_keymap_reply(x, xcb_query_keymap(x), NULL);

	if (!reply || REPLY_HEADER_SIZE + (size_t)reply->length * 4 < sizeof(*reply))
		return -EPROTO;

	for (int code = 0; code < KEYMAP_KEYCODES; code++) {
		struct keymap_entry *entry = &devices->keymap.entries[code];

		entry->is_held = entry->holds_shift = false;
		if (isset(reply->keys, code))
			fake(devices, XCB_KEY_RELEASE, (uint8_t)code, 0, 0);
	}

	/* The server reports only the first five, and ignores the release of one that is up. */
	for (int button = BUTTON_LEFT; button <= BUTTON_FORWARD; button++)
		devices_release_button(devices, (uint8_t)button);
	devices_set_mark(devices, false);
	return 0;
}
