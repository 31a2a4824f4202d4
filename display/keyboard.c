/*
 * keyboard.type and keyboard.press. Both strike a list of chords, in batches.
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

/* For a program that takes no pings, such as xterm, there is only time. */
#define BLIND_WAIT_MS 40

enum phase {
	PHASE_RESERVE,
	PHASE_STRIKE,
	PHASE_RELEASE,
	PHASE_PAUSE,
};

struct strokes {
	struct buffer chords;
	bool is_text;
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
	bool is_last_press = !strokes->is_text && strokes->done == strokes->total;

	int r = ping_focused_program(action->ping);
	if (r < 0)
		return r;

	strokes->phase = next;
	if (r == 0)
		return action_wait(action, strokes->has_remapped ? BLIND_WAIT_MS : 0);
	return action_wait(action, is_last_press ? PRESS_PING_TIMEOUT_MS : PING_TIMEOUT_MS);
}

static void tap(struct devices *devices, const struct chord *chord)
{
	devices_press_chord(devices, chord);
	devices_release_chord(devices, chord);
}

static int strike(struct action *action)
{
	static const struct chord caps_lock = { 1, { XKB_KEY_Caps_Lock } };
	struct strokes *strokes = action->state;

	if (strokes->hold_ms > 0) {
		devices_press_chord(action->devices, chord_at(strokes, strokes->done));
		strokes->phase = PHASE_RELEASE;
		return action_wait(action, strokes->hold_ms);
	}

	/* Text keeps its case, and Caps Lock is left as it was found. */
	int locked = strokes->is_text ? devices_caps_lock_is_on(action->devices) : 0;
	if (locked < 0)
		return locked;

	if (locked)
		tap(action->devices, &caps_lock);
	while (strokes->done < strokes->batch_end)
		tap(action->devices, chord_at(strokes, strokes->done++));
	if (locked)
		tap(action->devices, &caps_lock);
	return wait_for_program(action, PHASE_PAUSE);
}

static int release(struct action *action)
{
	struct strokes *strokes = action->state;

	devices_release_chord(action->devices, chord_at(strokes, strokes->done++));
	return wait_for_program(action, PHASE_PAUSE);
}

/* Returns false if there are not enough keycodes left to borrow. */
static bool reserve_chord(struct action *action, const struct chord *chord)
{
	struct strokes *strokes = action->state;

	for (size_t i = 0; i < chord->count; i++) {
		int r = devices_reserve_key(action->devices, chord->keysyms[i]);
		if (r < 0)
			return false;
		strokes->has_remapped |= r > 0;
	}
	return true;
}

static int reserve(struct action *action, struct fault *fault)
{
	struct strokes *strokes = action->state;
	size_t room = strokes->hold_ms > 0 || strokes->delay_ms > 0 ? 1 : BATCH_CHORDS_MAX;

	keymap_start_batch(&action->devices->keymap);
	strokes->has_remapped = false;
	while (strokes->batch_end < strokes->total && strokes->batch_end - strokes->done < room &&
	       reserve_chord(action, chord_at(strokes, strokes->batch_end)))
		strokes->batch_end++;

	if (strokes->batch_end == strokes->done)
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "The session's keyboard layout lacks key %zu of %zu, and has no "
				 "unused keycode to put it on.",
				 strokes->done + 1, strokes->total);
	if (!strokes->has_remapped)
		return strike(action);

	devices_announce_layout(action->devices);
	return wait_for_program(action, PHASE_STRIKE);
}

static int strokes_step(struct action *action, struct fault *fault)
{
	struct strokes *strokes = action->state;
	bool is_done = strokes->done == strokes->total;

	if (ping_cancel(action->ping) && (strokes->is_text || !is_done))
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

	strokes->is_text = true;
	strokes->total = chord_count(strokes);
	strokes->delay_ms = (uint64_t)field_integer(params, "delay_ms");
	return devices_load_keymap(action->devices);
}

const struct action_type action_keyboard_type = {
	.state_size = sizeof(struct strokes),
	.start = type_start,
	.step = strokes_step,
	.finish = strokes_finish,
};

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

const struct action_type action_keyboard_press = {
	.state_size = sizeof(struct strokes),
	.start = press_start,
	.step = strokes_step,
	.finish = strokes_finish,
};
