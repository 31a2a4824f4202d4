/* The X server's keyboard and pointer, worked through XTEST. All of this needs the link entered. */
#pragma once

#include "display/chord.h"
#include "display/keymap.h"
#include "display/xlink.h"

enum {
	BUTTON_LEFT = 1,
	BUTTON_MIDDLE,
	BUTTON_RIGHT,
	BUTTON_WHEEL_UP,
	BUTTON_WHEEL_DOWN,
	BUTTON_WHEEL_LEFT,
	BUTTON_WHEEL_RIGHT,
	BUTTON_BACK,
	BUTTON_FORWARD,
};

struct point {
	int x;
	int y;
};

static inline bool point_equal(struct point a, struct point b)
{
	return a.x == b.x && a.y == b.y;
}

struct devices {
	struct xlink *link;
	struct keymap keymap;

	struct point pointer;	   /* Where it was last put or found. */
	unsigned int buttons_down; /* A bit for each. */
	bool is_marked;

	/* Of a button other than the wheel. */
	struct press {
		uint8_t button;
		struct point point;
		uint64_t at_ms;
		uint64_t previous_at_ms; /* Of the one before, if that had the same button and
					    point. */
		bool was_marked;
	} last_press;
};

/* For a new connection. -EPROTO if the server lacks an extension. */
int devices_open(struct devices *devices);

/* Reads the layout again. Any program in the session may have changed it. */
int devices_load_keymap(struct devices *devices);

/* keymap_reserve, and the remapping that it asks for. Returns 1 if there was one. */
int devices_reserve_key(struct devices *devices, uint32_t keysym);

/* After some remapping, has every program read the layout again. */
void devices_announce_layout(struct devices *devices);

/*
 * These add Shift where a key needs it, and skip a key that the keymap does not have. The first two
 * leave down whatever the second two hold.
 */
void devices_press_chord(struct devices *devices, const struct chord *chord);
void devices_release_chord(struct devices *devices, const struct chord *chord);
void devices_hold_chord(struct devices *devices, const struct chord *chord);
void devices_let_go_chord(struct devices *devices, const struct chord *chord);

/* Presses it and releases it. */
void devices_tap_chord(struct devices *devices, const struct chord *chord);

/* Returns 1 if Caps Lock is on, 0 if it is off, or an error. */
int devices_caps_lock_is_on(struct devices *devices);

/* Locks or unlocks Mod3, a modifier that no key sets and that means nothing to programs. */
void devices_set_mark(struct devices *devices, bool is_marked);

/* Brings devices->pointer up to date. Any program in the session may have moved it. */
int devices_find_pointer(struct devices *devices);

void devices_move(struct devices *devices, struct point point);

/* A button that is down comes up first. */
void devices_press_button(struct devices *devices, uint8_t button);
void devices_release_button(struct devices *devices, uint8_t button);

/* Lets go of every key and button that the server believes to be down, whoever pressed it. */
int devices_release_all(struct devices *devices);
