/* What an X server says about itself when a client connects, checked. */
#pragma once

#include <stdbool.h>
#include <xcb/xproto.h>

#define XSETUP_DEPTH 24

struct xsetup {
	xcb_window_t root;
	int width;
	int height;
	xcb_keycode_t first_keycode;
	xcb_keycode_t last_keycode;
};

/*
 * Reads no more than setup->length says there is, unlike libxcb's iterators. Returns -EPROTO if it
 * is malformed, or if the first screen is not one whose pixels a canvas can take as they are.
 */
int xsetup_parse(const xcb_setup_t *setup, struct xsetup *ret);

bool xsetup_size_is_valid(int width, int height);
