/*
 * A viewer names the character that it wants, with its own layout, Shift and locks already applied.
 * So the session's Shift and Caps Lock are set to suit each character, and the viewer's locks are
 * ignored. Keys that the layout lacks are borrowed, under the rules in keyboard.c.
 *
 * Only modifiers stay down. Any other key is struck at once, and again each time the viewer repeats
 * it: left down, the server would repeat it whenever the network held up its release.
 */
#include "display/hands.h"

#include <string.h>
#include <sys/param.h>
#include <xkbcommon/xkbcommon.h>

#include "common/own.h"
#include "common/text.h"
#include "display/keyname.h"
#include "display/keysym.h"

/* After these input goes on, since it may be meant to get rid of a program that hangs. */
#define BORROWED_PING_TIMEOUT_MS 10000
#define PING_TIMEOUT_MS 1000

static bool is_function(uint32_t keysym)
{
	return keysym >= XKB_KEY_BackSpace && keysym <= XKB_KEY_Delete;
}

/* In the range of Unicode's keysyms, but no character. Chromium would type U+FFFD. */
static bool is_bad_unicode(uint32_t keysym)
{
	uint32_t code = keysym - KEYSYM_UNICODE;

	return code < KEYSYM_UNICODE &&
	       (code == 0 || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff));
}

/* The keysym to strike for an event, or NoSymbol. */
static uint32_t keysym_of(const struct desk_event *event)
{
	uint32_t keysym = event->keysym;

	if (event->kind != DESK_KEY || keysym > KEYSYM_MAX || is_bad_unicode(keysym))
		return XKB_KEY_NoSymbol;

	switch (keysym) {
	case XKB_KEY_Caps_Lock:
	case XKB_KEY_Shift_Lock:
	case XKB_KEY_Num_Lock:
	case XKB_KEY_Mode_switch:
	case XKB_KEY_ISO_Level3_Shift:
	case XKB_KEY_ISO_Level5_Shift:
	case XKB_KEY_VoidSymbol:
		return XKB_KEY_NoSymbol;
	case XKB_KEY_Meta_L:
	case XKB_KEY_Meta_R:
		return keysym - XKB_KEY_Meta_L + XKB_KEY_Alt_L;
	case XKB_KEY_Hyper_L:
	case XKB_KEY_Hyper_R:
		return keysym - XKB_KEY_Hyper_L + XKB_KEY_Super_L;
	default:
		break;
	}

	/* The keypad's characters would depend on the session's Num Lock. */
	bool is_keypad_text = keysym >= XKB_KEY_KP_Multiply && keysym <= XKB_KEY_KP_Equal;
	uint32_t character = xkb_keysym_to_utf32(keysym);

	if (character == 0 || (is_function(keysym) && !is_keypad_text))
		return keysym;
	return keyname_of_character(character);
}

static bool is_stroke(const struct desk_event *event)
{
	return event->is_down && keysym_of(event) != XKB_KEY_NoSymbol;
}

static bool is_held(const struct devices *devices, uint32_t keysym)
{
	struct key key;

	return keymap_find(&devices->keymap, keysym, &key) &&
	       devices->keymap.entries[key.code].is_held;
}

static void set_key(struct devices *devices, uint32_t keysym, bool is_down)
{
	const struct chord chord = { 1, { keysym } };

	if (is_down)
		devices_hold_chord(devices, &chord);
	else
		devices_let_go_chord(devices, &chord);
}

static void tap(struct devices *devices, uint32_t keysym)
{
	devices_tap_chord(devices, &(struct chord){ 1, { keysym } });
}

static bool is_shortcut(const struct devices *devices)
{
	for (uint32_t keysym = XKB_KEY_Control_L; keysym <= XKB_KEY_Super_R; keysym++)
		if (is_held(devices, keysym))
			return true;
	return false;
}

static bool is_spoilt_by_shift(const struct devices *devices, uint32_t keysym)
{
	struct key key;

	if (is_function(keysym) || !keymap_find(&devices->keymap, keysym, &key))
		return false;

	uint32_t shifted = devices->keymap.entries[key.code].shifted;
	return shifted != keysym && shifted != XKB_KEY_NoSymbol;
}

static void strike(struct devices *devices, uint32_t keysym)
{
	static const uint32_t shifts[] = { XKB_KEY_Shift_L, XKB_KEY_Shift_R };
	bool is_lifted[ARRAY_SIZE(shifts)];

	/* In a shortcut only Shift itself counts: with Caps Lock on, ctrl+v comes as ctrl+V. */
	uint32_t small = xkb_keysym_to_lower(keysym);
	if (small >= XKB_KEY_a && small <= XKB_KEY_z && is_shortcut(devices)) {
		tap(devices, small);
		return;
	}

	for (size_t i = 0; i < ARRAY_SIZE(shifts); i++) {
		is_lifted[i] = is_held(devices, shifts[i]) && is_spoilt_by_shift(devices, keysym);
		if (is_lifted[i])
			set_key(devices, shifts[i], false);
	}
	tap(devices, keysym);
	for (size_t i = 0; i < ARRAY_SIZE(shifts); i++)
		if (is_lifted[i])
			set_key(devices, shifts[i], true);
}

static void play_modifier(struct hands *hands, struct devices *devices, uint64_t guest,
			  uint32_t keysym, bool is_down)
{
	uint64_t *holder = &hands->modifiers[keysym - XKB_KEY_Shift_L];

	if (!is_down && *holder != guest)
		return;
	*holder = is_down ? guest : 0;
	set_key(devices, keysym, is_down);
}

static void play_buttons(struct hands *hands, struct devices *devices, uint64_t guest,
			 unsigned int mask)
{
	for (int button = BUTTON_LEFT; button <= BUTTON_BACK; button++) {
		bool is_down = mask >> (button - BUTTON_LEFT) & 1;

		if (is_down == (hands->buttons[button] == guest))
			continue;
		hands->buttons[button] = is_down ? guest : 0;
		if (is_down)
			devices_press_button(devices, (uint8_t)button);
		else
			devices_release_button(devices, (uint8_t)button);
	}
}

static bool changes_buttons(const struct hands *hands, const struct desk_event *event)
{
	unsigned int mask = 0;

	for (int button = BUTTON_LEFT; button <= BUTTON_BACK; button++)
		if (hands->buttons[button] == event->guest)
			mask |= 1U << (button - BUTTON_LEFT);
	return event->kind == DESK_POINTER && event->buttons != mask;
}

static void play_clipboard(struct hands *hands, struct selection *selection,
			   const struct desk_event *event)
{
	json_t *text = event->text.size > 0 ? text_to_json(event->text.data, event->text.size)
					    : json_string("");
	if (!text)
		return;

	json_decref(hands->text);
	hands->text = text;
	hands->text_guest = event->guest;
	selection_own(selection, text);
}

static void play(struct hands *hands, struct action *action, const struct desk_event *event)
{
	struct devices *devices = action->devices;
	const struct xsetup *screen = xlink_setup(devices->link);
	uint32_t keysym = keysym_of(event);

	switch (event->kind) {
	case DESK_KEY:
		if (keysym_is_modifier(keysym))
			play_modifier(hands, devices, event->guest, keysym, event->is_down);
		else if (is_stroke(event))
			strike(devices, keysym);
		break;
	case DESK_POINTER:
		devices_move(devices, (struct point){ MIN(event->x, screen->width - 1),
						      MIN(event->y, screen->height - 1) });
		play_buttons(hands, devices, event->guest, event->buttons);
		break;
	case DESK_CLIPBOARD:
		play_clipboard(hands, action->selection, event);
		break;
	case DESK_LEAVE:
		play_buttons(hands, devices, event->guest, 0);
		for (keysym = XKB_KEY_Shift_L; keysym_is_modifier(keysym); keysym++)
			play_modifier(hands, devices, event->guest, keysym, false);
		break;
	}
}

static bool has_strokes(const struct hands *hands, size_t end)
{
	for (size_t i = hands->done; i < end; i++)
		if (is_stroke(&hands->events[i]))
			return true;
	return false;
}

static int wait_for_program(struct action *action)
{
	struct keymap *keymap = &action->devices->keymap;
	bool has_borrowed = false;

	int r = ping_focused_program(action->ping);
	if (r < 0)
		return r;
	if (r == 0) {
		keymap_keep_batch(keymap, loop_now_ms() + KEYMAP_BLIND_KEEP_MS);
		return action_wait(action, 0);
	}

	for (int code = 0; code < KEYMAP_KEYCODES; code++)
		has_borrowed |= keymap->entries[code].is_spare &&
				keymap->entries[code].last_batch == keymap->batch;
	return action_wait(action, has_borrowed ? BORROWED_PING_TIMEOUT_MS : PING_TIMEOUT_MS);
}

static int play_ready(struct hands *hands, struct action *action)
{
	bool is_typing = has_strokes(hands, hands->ready);
	unsigned int were_down = action->devices->buttons_down;

	int locked = is_typing ? devices_caps_lock_is_on(action->devices) : 0;
	if (locked < 0)
		return locked;

	if (locked)
		tap(action->devices, XKB_KEY_Caps_Lock);
	for (; hands->done < hands->ready; hands->done++) {
		play(hands, action, &hands->events[hands->done]);
		buffer_finish(&hands->events[hands->done].text);
	}
	if (locked)
		tap(action->devices, XKB_KEY_Caps_Lock);

	/*
	 * The window manager holds up the pointer until it has seen a press. Meanwhile keys would
	 * overtake the click, and a release would be put wherever the pointer went after it.
	 */
	if (action->devices->buttons_down & ~were_down) {
		ping_window_manager(action->ping);
		return action_wait(action, PING_TIMEOUT_MS);
	}
	return is_typing ? wait_for_program(action) : action_wait(action, 0);
}

/* Makes as many events ready as it can. Returns 1 if it has changed the layout. */
static int prepare(struct hands *hands, struct devices *devices)
{
	bool has_remapped = false;

	if (has_strokes(hands, hands->count) && devices_load_keymap(devices) < 0)
		return -EPROTO;

	keymap_start_batch(&devices->keymap, loop_now_ms());
	for (; hands->ready < hands->count; hands->ready++) {
		const struct desk_event *event = &hands->events[hands->ready];
		bool is_first = hands->ready == hands->done;

		/* The keys before it may be a paste of the text that it replaces. */
		if (event->kind == DESK_CLIPBOARD && !is_first)
			break;

		/* By itself, since a wait may follow. */
		if (changes_buttons(hands, event)) {
			hands->ready += is_first;
			break;
		}

		/* A key for which the layout has no keycode at all is skipped. */
		int r = is_stroke(event) ? devices_reserve_key(devices, keysym_of(event)) : 0;
		if (r == -EAGAIN || (r < 0 && !is_first))
			break;
		has_remapped |= r > 0;
	}
	return has_remapped;
}

int hands_step(struct hands *hands, struct action *action)
{
	ping_cancel(action->ping);
	if (hands->done == hands->count) {
		hands_stop(hands);
		return ACTION_DONE;
	}

	int r = hands->ready == hands->done ? prepare(hands, action->devices) : 0;
	if (r < 0)
		return r;
	if (r > 0) {
		devices_announce_layout(action->devices);
		return wait_for_program(action);
	}
	if (hands->ready == hands->done)
		return action_wait(action, KEYMAP_BLIND_RETRY_MS);
	return play_ready(hands, action);
}

void hands_stop(struct hands *hands)
{
	for (size_t i = hands->done; i < hands->count; i++)
		buffer_finish(&hands->events[i].text);
	hands->count = hands->done = hands->ready = 0;
}

int hands_let_go(struct hands *hands, struct devices *devices)
{
	memset(hands->modifiers, 0, sizeof(hands->modifiers));
	memset(hands->buttons, 0, sizeof(hands->buttons));
	return devices_release_all(devices);
}
