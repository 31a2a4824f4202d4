/*
 * Questions to the X server, with the answers checked. All need the link entered. A window may
 * vanish at any moment, so here a missing reply is no fault: it reads as nothing.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <xcb/xcb.h>

/* How far a walk up or down the tree of windows goes. */
#define XQUERY_DEPTH_MAX 16

/* XCB_NONE only if the server fails. */
xcb_atom_t xquery_atom(xcb_connection_t *x, const char *name);

/* The start of a property. All zeroes if the window has none of that name. */
struct xproperty {
	xcb_get_property_reply_t *reply;
	xcb_atom_t type;
	const uint8_t *bytes; /* If it is made of bytes. */
	size_t size;
	const uint32_t *words; /* If it is made of 32-bit words. */
	size_t count;
	bool is_cut;
};

#define AUTO_XPROPERTY __attribute__((cleanup(xproperty_finish)))

struct xproperty xproperty_read(xcb_connection_t *x, xcb_window_t window, xcb_atom_t name,
				size_t size_max);

/* Takes reply, which may be NULL, and believes no more of it than its length covers. */
struct xproperty xproperty_parse(xcb_get_property_reply_t *reply, size_t size_max);

bool xproperty_has_word(const struct xproperty *property, uint32_t word);

/* The bytes as a JSON string, from Latin-1 if the type is STRING, or else from UTF-8. */
json_t *xproperty_text(xcb_atom_t type, const uint8_t *bytes, size_t size);

void xproperty_finish(struct xproperty *property);

/* These give XCB_NONE if there is none. */
xcb_window_t xquery_parent(xcb_connection_t *x, xcb_window_t window);
xcb_window_t xquery_child_at(xcb_connection_t *x, xcb_window_t root, xcb_window_t window, int left,
			     int top); /* At a point of the screen. */
