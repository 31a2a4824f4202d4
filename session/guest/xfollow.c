#include "session/guest/xfollow.h"

#include <poll.h>
#include <string.h>

#include "common/loop.h"
#include "common/own.h"

#define WINDOWS_MAX 256

/* Set in the type of an event that a client made up. */
#define EVENT_SENT 0x80

/* Who a request says that it is from: one that acts for the user, and is not to be refused. */
#define SOURCE_PAGER 2

struct follower {
	xcb_connection_t *x;
	xcb_window_t root;
	uint64_t deadline_ms;
};

/* All zeroes if the window or the property is not there. */
struct words {
	uint32_t word[WINDOWS_MAX];
	size_t count;
};

static xcb_atom_t intern(const struct follower *follower, const char *name)
{
	AUTO_FREE xcb_intern_atom_reply_t *reply = xcb_intern_atom_reply(
		follower->x, xcb_intern_atom(follower->x, false, (uint16_t)strlen(name), name),
		NULL);

	return reply ? reply->atom : XCB_NONE;
}

static struct words read_property(const struct follower *follower, xcb_window_t window,
				  const char *name)
{
	xcb_get_property_cookie_t cookie = xcb_get_property(
		follower->x, false, window, intern(follower, name), XCB_ATOM_ANY, 0, WINDOWS_MAX);
	AUTO_FREE xcb_get_property_reply_t *reply =
		xcb_get_property_reply(follower->x, cookie, NULL);
	struct words words = { 0 };

	if (reply && reply->format == 32 && reply->value_len <= WINDOWS_MAX) {
		words.count = reply->value_len;
		memcpy(words.word, xcb_get_property_value(reply), words.count * sizeof(uint32_t));
	}
	return words;
}

/* The caller frees it. NULL at the deadline, or if the server has gone. */
static xcb_generic_event_t *next_event(const struct follower *follower)
{
	struct pollfd socket = { .fd = xcb_get_file_descriptor(follower->x), .events = POLLIN };

	for (uint64_t now_ms; (now_ms = loop_now_ms()) < follower->deadline_ms;) {
		if (xcb_flush(follower->x) <= 0)
			break;

		xcb_generic_event_t *event = xcb_poll_for_event(follower->x);
		if (event || xcb_connection_has_error(follower->x))
			return event;
		poll(&socket, 1, (int)(follower->deadline_ms - now_ms));
	}
	return NULL;
}

/* jwm 2.4 follows by starting over, and names the new size early in that. */
static void await_geometry(const struct follower *follower, uint32_t width, uint32_t height)
{
	for (;;) {
		struct words size =
			read_property(follower, follower->root, "_NET_DESKTOP_GEOMETRY");
		if (size.word[0] == width && size.word[1] == height)
			return;

		AUTO_FREE xcb_generic_event_t *event = next_event(follower);
		if (!event)
			return;
	}
}

/* When jwm starts over, it gives the keyboard to the window under the pointer. */
static void activate(const struct follower *follower, xcb_window_t window)
{
	const xcb_client_message_event_t message = {
		.response_type = XCB_CLIENT_MESSAGE,
		.format = 32,
		.window = window,
		.type = intern(follower, "_NET_ACTIVE_WINDOW"),
		.data.data32 = { SOURCE_PAGER },
	};

	xcb_send_event(follower->x, false, follower->root, XCB_EVENT_MASK_SUBSTRUCTURE_REDIRECT,
		       (const char *)&message);
}

/* The server hands a request to move a window to the window manager, which then makes the move. */
static void await_window_manager(const struct follower *follower)
{
	xcb_window_t probe = xcb_generate_id(follower->x);

	xcb_create_window(follower->x, 0, probe, follower->root, -1, -1, 1, 1, 0,
			  XCB_WINDOW_CLASS_INPUT_ONLY, XCB_COPY_FROM_PARENT, 0, NULL);
	xcb_configure_window(follower->x, probe, XCB_CONFIG_WINDOW_X, &(int32_t){ 0 });

	for (;;) {
		AUTO_FREE xcb_generic_event_t *event = next_event(follower);

		if (!event || (event->response_type == XCB_CONFIGURE_NOTIFY &&
			       ((xcb_configure_notify_event_t *)event)->window == probe))
			return;
	}
}

/* Returns whether the window's program will answer. */
static bool ping(const struct follower *follower, xcb_window_t window, xcb_atom_t net_wm_ping)
{
	struct words protocols = read_property(follower, window, "WM_PROTOCOLS");
	const xcb_client_message_event_t message = {
		.response_type = XCB_CLIENT_MESSAGE,
		.format = 32,
		.window = window,
		.type = intern(follower, "WM_PROTOCOLS"),
		.data.data32 = { net_wm_ping, XCB_CURRENT_TIME, window },
	};

	for (size_t i = 0; i < protocols.count; i++) {
		if (protocols.word[i] == net_wm_ping) {
			xcb_send_event(follower->x, false, window, XCB_EVENT_MASK_NO_EVENT,
				       (const char *)&message);
			return true;
		}
	}
	return false;
}

static void await_programs(const struct follower *follower)
{
	struct words windows = read_property(follower, follower->root, "_NET_CLIENT_LIST");
	xcb_atom_t net_wm_ping = intern(follower, "_NET_WM_PING");
	size_t due = 0;

	for (size_t i = 0; i < windows.count; i++)
		due += ping(follower, windows.word[i], net_wm_ping);

	while (due > 0) {
		AUTO_FREE xcb_generic_event_t *event = next_event(follower);
		if (!event)
			return;

		const uint32_t *data = ((xcb_client_message_event_t *)event)->data.data32;
		due -= event->response_type == (XCB_CLIENT_MESSAGE | EVENT_SENT) &&
		       data[0] == net_wm_ping && data[1] == XCB_CURRENT_TIME;
	}
}

xcb_window_t xfollow_active_window(xcb_connection_t *x, xcb_window_t root)
{
	const struct follower follower = { .x = x, .root = root };

	return read_property(&follower, root, "_NET_ACTIVE_WINDOW").word[0];
}

void xfollow_wait(xcb_connection_t *x, xcb_window_t root, int width, int height,
		  xcb_window_t active)
{
	const struct follower follower = { x, root, loop_now_ms() + XFOLLOW_TIMEOUT_MS };
	const uint32_t events = XCB_EVENT_MASK_PROPERTY_CHANGE | XCB_EVENT_MASK_SUBSTRUCTURE_NOTIFY;

	xcb_change_window_attributes(x, root, XCB_CW_EVENT_MASK, &events);
	await_geometry(&follower, (uint32_t)width, (uint32_t)height);
	if (active != XCB_NONE)
		activate(&follower, active);
	await_window_manager(&follower);
	await_programs(&follower);
}
