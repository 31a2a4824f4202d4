#include "display/devices.h"

#include <sys/param.h>
#include <xcb/xcbext.h>
#include <xcb/xtest.h>
#include <xkbcommon/xkbcommon-keysyms.h>

#include "common/own.h"

/* Up to "forward". The server reports the state of only the first five. */
#define BUTTON_LAST 9

/* What every reply has, and its length does not count. */
#define REPLY_HEADER_SIZE 32

/* Xvfb's own keyboard, which nothing uses, and XInput's DeviceKeyRelease among its events. */
#define IDLE_KEYBOARD_ID 7
#define XINPUT_KEY_RELEASE 2

static void fake(struct devices *devices, uint8_t type, uint8_t detail, int x, int y)
{
	xcb_test_fake_input(xlink_connection(devices->link), type, detail, XCB_CURRENT_TIME,
			    xlink_setup(devices->link)->root, (int16_t)x, (int16_t)y, 0);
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

void devices_press_chord(struct devices *devices, const struct chord *chord)
{
	struct fingering fingering = finger(&devices->keymap, chord);

	for (size_t i = 0; i < fingering.count; i++)
		fake(devices, XCB_KEY_PRESS, fingering.codes[i], 0, 0);
}

void devices_release_chord(struct devices *devices, const struct chord *chord)
{
	struct fingering fingering = finger(&devices->keymap, chord);

	for (size_t i = fingering.count; i > 0; i--)
		fake(devices, XCB_KEY_RELEASE, fingering.codes[i - 1], 0, 0);
}

int devices_caps_lock_is_on(struct devices *devices)
{
	xcb_connection_t *x = xlink_connection(devices->link);
	AUTO_FREE xcb_query_pointer_reply_t *reply = xcb_query_pointer_reply(
		x, xcb_query_pointer(x, xlink_setup(devices->link)->root), NULL);

	return reply ? (reply->mask & XCB_MOD_MASK_LOCK) != 0 : -EPROTO;
}

void devices_move(struct devices *devices, int x, int y)
{
	fake(devices, XCB_MOTION_NOTIFY, 0, x, y);
}

void devices_click(struct devices *devices, uint8_t button)
{
	fake(devices, XCB_BUTTON_PRESS, button, 0, 0);
	fake(devices, XCB_BUTTON_RELEASE, button, 0, 0);
}

int devices_release_all(struct devices *devices)
{
	xcb_connection_t *x = xlink_connection(devices->link);
	AUTO_FREE xcb_query_keymap_reply_t *reply =
		xcb_query_keymap_reply(x, xcb_query_keymap(x), NULL);

	if (!reply || REPLY_HEADER_SIZE + (size_t)reply->length * 4 < sizeof(*reply))
		return -EPROTO;

	for (int code = 0; code < KEYMAP_KEYCODES; code++)
		if (isset(reply->keys, code))
			fake(devices, XCB_KEY_RELEASE, (uint8_t)code, 0, 0);

	/* The server ignores the release of a button that is up. */
	for (uint8_t button = 1; button <= BUTTON_LAST; button++)
		fake(devices, XCB_BUTTON_RELEASE, button, 0, 0);
	return 0;
}
