/*
 * Which key gives which keysym. For a keysym that no key gives, one of the layout's unused keycodes
 * is borrowed. There are only a few, so they are lent for a batch of keys at a time. This is only
 * the bookkeeping, and does no I/O.
 */
#pragma once

#include <stdbool.h>
#include <xcb/xproto.h>

#define KEYMAP_KEYCODES 256

/*
 * For a program that takes no pings, such as xterm, there is only time: a keycode that it was sent
 * keeps its meaning for this long. Text with few enough different characters never waits for that.
 */
#define KEYMAP_BLIND_KEEP_MS 400
#define KEYMAP_BLIND_RETRY_MS 20

struct key {
	xcb_keycode_t code;
	bool needs_shift;
};

/* All zeroes is an empty keymap. */
struct keymap {
	struct keymap_entry {
		uint32_t plain;
		uint32_t shifted;
		bool is_spare;
		uint64_t last_batch; /* The last one that needed this key. */
		uint64_t kept_until_ms;
		bool is_held;	  /* Down from one call to another, and so never lent. */
		bool holds_shift; /* It is held, and Shift with it. */
	} entries[KEYMAP_KEYCODES];
	uint64_t batch;
	uint64_t batch_at_ms;
};

/* Takes in the server's mapping of the keycodes from first to last. -EPROTO if it is too short. */
int keymap_load(struct keymap *keymap, const xcb_get_keyboard_mapping_reply_t *reply,
		xcb_keycode_t first, xcb_keycode_t last);

bool keymap_find(const struct keymap *keymap, uint32_t keysym, struct key *ret);

/* Lets the keycodes that earlier batches borrowed be lent again. */
void keymap_start_batch(struct keymap *keymap, uint64_t now_ms);

/* Keeps this batch's keycodes from any batch that starts before until_ms. */
void keymap_keep_batch(struct keymap *keymap, uint64_t until_ms);

/*
 * Sees to it that keymap_find finds keysym until the next batch starts. Returns a keycode that the
 * caller has to remap to keysym, 0 if there is no need, -EAGAIN if the next one is still kept, or
 * -ENOSPC if this batch has used them all.
 */
int keymap_reserve(struct keymap *keymap, uint32_t keysym);
