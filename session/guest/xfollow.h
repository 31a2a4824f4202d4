/* Waits for the programs of the desktop to follow a change in the screen's size. It blocks. */
#pragma once

#include <xcb/xcb.h>

/* After this long it goes on without a program that hangs. */
#define XFOLLOW_TIMEOUT_MS 5000

/* The window that has the keyboard, or XCB_NONE. Ask before the change. */
xcb_window_t xfollow_active_window(xcb_connection_t *x, xcb_window_t root);

/*
 * Returns once the window manager has placed the taskbar and the windows, and each program that
 * answers pings has learnt of that. `active` has the keyboard again. It uses up x's events.
 */
void xfollow_wait(xcb_connection_t *x, xcb_window_t root, int width, int height,
		  xcb_window_t active);
