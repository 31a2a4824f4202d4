/* Waits for the programs of the desktop to follow a change in the screen's size. It blocks. */
#pragma once

#include <xcb/xcb.h>

/* After this long it goes on without a program that hangs. */
#define XFOLLOW_TIMEOUT_MS 5000

/*
 * Returns once the window manager has placed the taskbar and the windows, and each program that
 * answers pings has learnt of that. The caller has no other use for x's events.
 */
void xfollow_wait(xcb_connection_t *x, xcb_window_t root, int width, int height);
