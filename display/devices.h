/* The X server's keyboard and pointer, worked through XTEST. All of this needs the link entered. */
#pragma once

#include "display/chord.h"
#include "display/keymap.h"
#include "display/xlink.h"

struct devices {
	struct xlink *link;
	struct keymap keymap;
};

/* Reads the layout again. Any program in the session may have changed it. */
int devices_load_keymap(struct devices *devices);

/* keymap_reserve, and the remapping that it asks for. Returns 1 if there was one. */
int devices_reserve_key(struct devices *devices, uint32_t keysym);

/* After some remapping, has every program read the layout again. */
void devices_announce_layout(struct devices *devices);

/* These add Shift where a key needs it, and skip a key that the keymap does not have. */
void devices_press_chord(struct devices *devices, const struct chord *chord);
void devices_release_chord(struct devices *devices, const struct chord *chord);

/* Returns 1 if Caps Lock is on, 0 if it is off, or an error. */
int devices_caps_lock_is_on(struct devices *devices);

void devices_move(struct devices *devices, int x, int y);
void devices_click(struct devices *devices, uint8_t button);

/* Lets go of every key and button that the server believes to be down, whoever pressed it. */
int devices_release_all(struct devices *devices);
