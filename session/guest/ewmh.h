/* The properties and messages by which a window manager and the programs on X talk. It blocks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <xcb/xcb.h>

enum ewmh_name {
	NET_ACTIVE_WINDOW,
	NET_CLIENT_LIST,
	NET_CLOSE_WINDOW,
	NET_DESKTOP_GEOMETRY,
	NET_SUPPORTED,
	NET_SUPPORTING_WM_CHECK,
	NET_WM_NAME,
	NET_WM_STATE,
	NET_WM_STATE_FULLSCREEN,
	NET_WM_WINDOW_TYPE,
	NET_WM_WINDOW_TYPE_NOTIFICATION,
	UTF8_STRING,
	WM_DELETE_WINDOW,
	WM_PROTOCOLS,
	WM_STATE,
	EWMH_NAME_COUNT,
};

/* Tells programs of a window manager that knows those names. Call it first. Borrows x for good. */
void ewmh_announce(xcb_connection_t *x, xcb_window_t root, const char *manager);

xcb_atom_t ewmh_atom(enum ewmh_name name);

/* Replaces a property with 32-bit words. */
void ewmh_set(xcb_window_t window, enum ewmh_name name, xcb_atom_t type, const uint32_t *words,
	      size_t count);

/* Whether the property is a list of atoms that holds the wanted one. */
bool ewmh_has(xcb_window_t window, enum ewmh_name name, enum ewmh_name wanted);

/* Asks the window's program to close it, or disconnects one that takes no such request. */
void ewmh_close(xcb_window_t window);
