#include "session/guest/ewmh.h"

#include <string.h>

#include "common/own.h"

/* Atoms that are read of one property. */
#define LIST_MAX 64

static const char *const atom_names[EWMH_NAME_COUNT] = {
	[NET_ACTIVE_WINDOW] = "_NET_ACTIVE_WINDOW",
	[NET_CLIENT_LIST] = "_NET_CLIENT_LIST",
	[NET_CLOSE_WINDOW] = "_NET_CLOSE_WINDOW",
	[NET_DESKTOP_GEOMETRY] = "_NET_DESKTOP_GEOMETRY",
	[NET_SUPPORTED] = "_NET_SUPPORTED",
	[NET_SUPPORTING_WM_CHECK] = "_NET_SUPPORTING_WM_CHECK",
	[NET_WM_NAME] = "_NET_WM_NAME",
	[NET_WM_STATE] = "_NET_WM_STATE",
	[NET_WM_STATE_FULLSCREEN] = "_NET_WM_STATE_FULLSCREEN",
	[NET_WM_WINDOW_TYPE] = "_NET_WM_WINDOW_TYPE",
	[NET_WM_WINDOW_TYPE_NOTIFICATION] = "_NET_WM_WINDOW_TYPE_NOTIFICATION",
	[UTF8_STRING] = "UTF8_STRING",
	[WM_DELETE_WINDOW] = "WM_DELETE_WINDOW",
	[WM_PROTOCOLS] = "WM_PROTOCOLS",
	[WM_STATE] = "WM_STATE",
};

static struct {
	xcb_connection_t *x;
	xcb_atom_t atoms[EWMH_NAME_COUNT];
} ewmh;

xcb_atom_t ewmh_atom(enum ewmh_name name)
{
	return ewmh.atoms[name];
}

void ewmh_set(xcb_window_t window, enum ewmh_name name, xcb_atom_t type, const uint32_t *words,
	      size_t count)
{
	xcb_change_property(ewmh.x, XCB_PROP_MODE_REPLACE, window, ewmh_atom(name), type, 32,
			    (uint32_t)count, words);
}

bool ewmh_has(xcb_window_t window, enum ewmh_name name, enum ewmh_name wanted)
{
	xcb_get_property_cookie_t cookie = xcb_get_property(ewmh.x, false, window, ewmh_atom(name),
							    XCB_ATOM_ATOM, 0, LIST_MAX);
	AUTO_FREE xcb_get_property_reply_t *reply = xcb_get_property_reply(ewmh.x, cookie, NULL);

	for (uint32_t i = 0; reply && reply->format == 32 && i < reply->value_len; i++)
		if (((const xcb_atom_t *)xcb_get_property_value(reply))[i] == ewmh_atom(wanted))
			return true;
	return false;
}

void ewmh_close(xcb_window_t window)
{
	const xcb_client_message_event_t message = {
		.response_type = XCB_CLIENT_MESSAGE,
		.format = 32,
		.window = window,
		.type = ewmh_atom(WM_PROTOCOLS),
		.data.data32 = { ewmh_atom(WM_DELETE_WINDOW), XCB_CURRENT_TIME },
	};

	if (ewmh_has(window, WM_PROTOCOLS, WM_DELETE_WINDOW))
		xcb_send_event(ewmh.x, false, window, XCB_EVENT_MASK_NO_EVENT,
			       (const char *)&message);
	else
		xcb_kill_client(ewmh.x, window);
}

static xcb_atom_t intern(const char *name)
{
	AUTO_FREE xcb_intern_atom_reply_t *reply = xcb_intern_atom_reply(
		ewmh.x, xcb_intern_atom(ewmh.x, false, (uint16_t)strlen(name), name), NULL);

	return reply ? reply->atom : XCB_NONE;
}

/* Programs believe _NET_SUPPORTED only while the witness exists. */
void ewmh_announce(xcb_connection_t *x, xcb_window_t root, const char *manager)
{
	xcb_window_t witness = xcb_generate_id(x);

	ewmh.x = x;
	for (size_t i = 0; i < EWMH_NAME_COUNT; i++)
		ewmh.atoms[i] = intern(atom_names[i]);

	xcb_create_window(x, 0, witness, root, -1, -1, 1, 1, 0, XCB_WINDOW_CLASS_INPUT_ONLY,
			  XCB_COPY_FROM_PARENT, 0, NULL);
	xcb_change_property(x, XCB_PROP_MODE_REPLACE, witness, ewmh_atom(NET_WM_NAME),
			    ewmh_atom(UTF8_STRING), 8, (uint32_t)strlen(manager), manager);
	ewmh_set(witness, NET_SUPPORTING_WM_CHECK, XCB_ATOM_WINDOW, &witness, 1);
	ewmh_set(root, NET_SUPPORTING_WM_CHECK, XCB_ATOM_WINDOW, &witness, 1);
	ewmh_set(root, NET_SUPPORTED, XCB_ATOM_ATOM, ewmh.atoms, EWMH_NAME_COUNT);
}
