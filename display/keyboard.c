/*
 * The keyboard.* actions. Each strikes a list of chords, in batches.
 *
 * A program looks up what a keycode means when it gets round to the event, and not when the key
 * went down. So a borrowed keycode is struck only once the program has noticed its new meaning, and
 * is lent again only once the program has read those strokes. A ping tells both.
 */
#include <xkbcommon/xkbcommon-keysyms.h>

#include "common/field.h"
#include "display/action.h"

/* Also how far the keys can run ahead of the program that reads them. */
#define BATCH_CHORDS_MAX 128

#define PING_TIMEOUT_MS 10000

/* A chord may be meant to get rid of a program that hangs, so the last wait is short. */
#define PRESS_PING_TIMEOUT_MS 1000

enum stroke_kind {
	STROKE_PRESS,
	STROKE_TEXT,
	STROKE_DOWN,
	STROKE_UP,
};

enum phase {
	PHASE_RESERVE,
	PHASE_STRIKE,
	PHASE_RELEASE,
	PHASE_PAUSE,
};

struct strokes {
	struct buffer chords;
	enum stroke_kind kind;
	size_t total; /* More than there are chords, if they repeat. */
	uint64_t hold_ms;
	uint64_t delay_ms;

	enum phase phase;
	size_t done;
	size_t batch_end;
	bool has_remapped;
};

static size_t chord_count(const struct strokes *strokes)
{
	return strokes->chords.size / sizeof(struct chord);
}

static const struct chord *chord_at(const struct strokes *strokes, size_t index)
{
	return (const struct chord *)strokes->chords.data + index % chord_count(strokes);
}

/* Goes on with `next` when the focused program has caught up. */
static int wait_for_program(struct action *action, enum phase next)
{
	struct strokes *strokes = action->state;
	bool is_last_press = strokes->kind != STROKE_TEXT && strokes->done == strokes->total;

	int r = ping_focused_program(action->ping);
	if (r < 0)
		return r;

	strokes->phase = next;
	if (r == 0) {
		keymap_keep_batch(&action->devices->keymap, loop_now_ms() + KEYMAP_BLIND_KEEP_MS);
		return action_wait(action, 0);
	}
	return action_wait(action, is_last_press ? PRESS_PING_TIMEOUT_MS : PING_TIMEOUT_MS);
}

static int strike(struct action *action)
{
	static const struct chord caps_lock = { 1, { XKB_KEY_Caps_Lock } };
	struct strokes *strokes = action->state;

	if (strokes->kind == STROKE_DOWN) {
		devices_hold_chord(action->devices, chord_at(strokes, strokes->done++));
		return wait_for_program(action, PHASE_PAUSE);
	}
	if (strokes->hold_ms > 0) {
		devices_press_chord(action->devices, chord_at(strokes, strokes->done));
		strokes->phase = PHASE_RELEASE;
		return action_wait(action, strokes->hold_ms);
	}

	/* Text keeps its case, and Caps Lock is left as it was found. */
	int locked = strokes->kind == STROKE_TEXT ? devices_caps_lock_is_on(action->devices) : 0;
	if (locked < 0)
		return locked;

	if (locked)
		devices_tap_chord(action->devices, &caps_lock);
	while (strokes->done < strokes->batch_end)
		devices_tap_chord(action->devices, chord_at(strokes, strokes->done++));
	if (locked)
		devices_tap_chord(action->devices, &caps_lock);
	return wait_for_program(action, PHASE_PAUSE);
}

static int release(struct action *action)
{
	struct strokes *strokes = action->state;
	const struct chord *chord = chord_at(strokes, strokes->done++);

	if (strokes->kind == STROKE_UP)
		devices_let_go_chord(action->devices, chord);
	else
		devices_release_chord(action->devices, chord);
	return wait_for_program(action, PHASE_PAUSE);
}

/* Fails as keymap_reserve does. */
static int reserve_chord(struct action *action, const struct chord *chord)
{
	struct strokes *strokes = action->state;

	for (size_t i = 0; i < chord->count; i++) {
		int r = devices_reserve_key(action->devices, chord->keysyms[i]);
		if (r < 0)
			return r;
		strokes->has_remapped |= r > 0;
	}
	return 0;
}

static int reserve(struct action *action, struct fault *fault)
{
	struct strokes *strokes = action->state;
	size_t room = strokes->hold_ms > 0 || strokes->delay_ms > 0 ? 1 : BATCH_CHORDS_MAX;
	int r = 0;

	keymap_start_batch(&action->devices->keymap, loop_now_ms());
	while (strokes->batch_end < strokes->total && strokes->batch_end - strokes->done < room) {
		r = reserve_chord(action, chord_at(strokes, strokes->batch_end));
		if (r < 0)
			break;
		strokes->batch_end++;
	}

	if (strokes->batch_end == strokes->done && r == -EAGAIN)
		return action_wait(action, KEYMAP_BLIND_RETRY_MS);
	if (strokes->batch_end == strokes->done)
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "The session's keyboard layout lacks key %zu of %zu, and has no "
				 "unused keycode to put it on.",
				 strokes->done + 1, strokes->total);
	if (!strokes->has_remapped)
		return strike(action);

	strokes->has_remapped = false;
	devices_announce_layout(action->devices);
	return wait_for_program(action, PHASE_STRIKE);
}

static int strokes_step(struct action *action, struct fault *fault)
{
	struct strokes *strokes = action->state;
	bool is_done = strokes->done == strokes->total;

	if (ping_cancel(action->ping) && (strokes->kind == STROKE_TEXT || !is_done))
		return fault_set(fault, FAULT_TIMEOUT,
				 "The focused window has not read its input for %d seconds; %zu of "
				 "%zu keys were sent, and may still arrive.",
				 PING_TIMEOUT_MS / 1000, strokes->done, strokes->total);
	if (is_done)
		return ACTION_DONE;

	switch (strokes->phase) {
	case PHASE_RESERVE:
		return reserve(action, fault);
	case PHASE_STRIKE:
		return strike(action);
	case PHASE_RELEASE:
		return release(action);
	case PHASE_PAUSE:
		break;
	}
	strokes->phase = PHASE_RESERVE;
	return action_wait(action, strokes->delay_ms);
}

static void strokes_finish(struct action *action)
{
	struct strokes *strokes = action->state;

	buffer_finish(&strokes->chords);
}

static int type_start(struct action *action, const json_t *params, struct fault *fault)
{
	struct strokes *strokes = action->state;
	const json_t *text = json_object_get(params, "text");

	int r = chord_parse_text(json_string_value(text), json_string_length(text),
				 &strokes->chords, fault);
	if (r < 0)
		return r;

	strokes->kind = STROKE_TEXT;
	strokes->total = chord_count(strokes);
	strokes->delay_ms = (uint64_t)field_integer(params, "delay_ms");
	return devices_load_keymap(action->devices);
}

#define KEYBOARD_ACTION(start)                                              \
	{                                                                   \
		sizeof(struct strokes), start, strokes_step, strokes_finish \
	}

const struct action_type action_keyboard_type = KEYBOARD_ACTION(type_start);

static int press_start(struct action *action, const json_t *params, struct fault *fault)
{
	struct strokes *strokes = action->state;
	const json_t *keys = json_object_get(params, "keys");

	int r = chord_parse_sequence(json_string_value(keys), json_string_length(keys),
				     &strokes->chords, fault);
	if (r < 0)
		return r;

	strokes->total = chord_count(strokes) * (size_t)field_integer(params, "repeat");
	strokes->hold_ms = (uint64_t)field_integer(params, "hold_ms");
	return devices_load_keymap(action->devices);
}

const struct action_type action_keyboard_press = KEYBOARD_ACTION(press_start);

static int read_key(struct action *action, const json_t *params, struct fault *fault)
{
	struct strokes *strokes = action->state;
	const json_t *key = json_object_get(params, "key");
	struct chord chord;

	int r = chord_parse(json_string_value(key), json_string_length(key), &chord, fault);
	if (r < 0)
		return r;
	r = buffer_append(&strokes->chords, &chord, sizeof(chord));
	if (r < 0)
		return fault_errno(fault, r, "Cannot keep the key");

	strokes->total = 1;
	return devices_load_keymap(action->devices);
}

static int down_start(struct action *action, const json_t *params, struct fault *fault)
{
	struct strokes *strokes = action->state;

	strokes->kind = STROKE_DOWN;
	return read_key(action, params, fault);
}

const struct action_type action_keyboard_down = KEYBOARD_ACTION(down_start);

static int up_start(struct action *action, const json_t *params, struct fault *fault)
{
	struct strokes *strokes = action->state;

	strokes->kind = STROKE_UP;
	strokes->phase = PHASE_RELEASE;
	return read_key(action, params, fault);
}

const struct action_type action_keyboard_up = KEYBOARD_ACTION(up_start);
