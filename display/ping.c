#include "display/ping.h"

#include "common/own.h"
#include "display/xquery.h"

#define PROTOCOLS_MAX 32

struct ping {
	struct xlink *link;
	struct xlink_listener listener;
	loop_fn *on_answer;
	void *context;

	xcb_atom_t wm_protocols;
	xcb_atom_t net_wm_ping;
	xcb_window_t probe; /* Ours, and never shown. */

	xcb_window_t window; /* The one whose answer is due, or XCB_NONE. */
	uint32_t serial;
};

static int on_open(void *context)
{
	struct ping *ping = context;
	xcb_connection_t *x = xlink_connection(ping->link);

	ping->probe = xcb_generate_id(x);
	xcb_create_window(x, 0, ping->probe, xlink_setup(ping->link)->root, -1, -1, 1, 1, 0,
			  XCB_WINDOW_CLASS_INPUT_ONLY, XCB_COPY_FROM_PARENT, 0, NULL);

	ping->window = XCB_NONE;
	ping->wm_protocols = xquery_atom(x, "WM_PROTOCOLS");
	ping->net_wm_ping = xquery_atom(x, "_NET_WM_PING");
	return ping->wm_protocols != XCB_NONE && ping->net_wm_ping != XCB_NONE ? 0 : -EPROTO;
}

static int16_t probe_position(const struct ping *ping)
{
	return (int16_t)(ping->serial % INT16_MAX);
}

static bool ends_wait(const struct ping *ping, const xcb_generic_event_t *event)
{
	const xcb_client_message_event_t *message = (const xcb_client_message_event_t *)event;
	const xcb_configure_notify_event_t *move = (const xcb_configure_notify_event_t *)event;

	switch (event->response_type) {
	case XCB_CLIENT_MESSAGE | XLINK_EVENT_SENT:
		return message->type == ping->wm_protocols &&
		       message->data.data32[0] == ping->net_wm_ping &&
		       message->data.data32[1] == ping->serial;
	case XCB_CONFIGURE_NOTIFY:
		return move->window == ping->probe && move->x == probe_position(ping);
	case XCB_DESTROY_NOTIFY:
		/* The last key may have closed it. */
		return ((const xcb_destroy_notify_event_t *)event)->window == ping->window;
	case 0:
		/* An error: it was gone before the ping got there. */
		return ((const xcb_generic_error_t *)event)->resource_id == ping->window;
	default:
		return false;
	}
}

static void on_event(const xcb_generic_event_t *event, void *context)
{
	struct ping *ping = context;

	if (ping->window != XCB_NONE && ends_wait(ping, event)) {
		ping->window = XCB_NONE;
		ping->on_answer(ping->context);
	}
}

static bool takes_pings(const struct ping *ping, xcb_window_t window)
{
	AUTO_XPROPERTY struct xproperty protocols =
		xproperty_read(xlink_connection(ping->link), window, ping->wm_protocols,
			       PROTOCOLS_MAX * sizeof(xcb_atom_t));

	return xproperty_has_word(&protocols, ping->net_wm_ping);
}

static xcb_window_t under_pointer(xcb_connection_t *x, xcb_window_t root)
{
	AUTO_FREE xcb_query_pointer_reply_t *reply =
		xcb_query_pointer_reply(x, xcb_query_pointer(x, root), NULL);

	return reply ? reply->child : XCB_NONE;
}

static void send_to(struct ping *ping, xcb_window_t window)
{
	xcb_connection_t *x = xlink_connection(ping->link);
	const uint32_t events = XCB_EVENT_MASK_STRUCTURE_NOTIFY;
	const xcb_client_message_event_t message = {
		.response_type = XCB_CLIENT_MESSAGE,
		.format = 32,
		.window = window,
		.type = ping->wm_protocols,
		.data.data32 = { ping->net_wm_ping, ++ping->serial, window },
	};

	ping->window = window;
	xcb_change_window_attributes(x, window, XCB_CW_EVENT_MASK, &events);
	xcb_send_event(x, false, window, XCB_EVENT_MASK_NO_EVENT, (const char *)&message);
}

int ping_focused_program(struct ping *ping)
{
	xcb_connection_t *x = xlink_connection(ping->link);
	xcb_window_t root = xlink_setup(ping->link)->root;
	AUTO_FREE xcb_get_input_focus_reply_t *reply =
		xcb_get_input_focus_reply(x, xcb_get_input_focus(x), NULL);

	if (!reply)
		return -EPROTO;

	xcb_window_t window = reply->focus;
	if (window == XCB_INPUT_FOCUS_POINTER_ROOT)
		window = under_pointer(x, root);

	for (int i = 0; i < XQUERY_DEPTH_MAX && window != XCB_NONE && window != root; i++) {
		if (takes_pings(ping, window)) {
			send_to(ping, window);
			return 1;
		}
		window = xquery_parent(x, window);
	}
	return 0;
}

/* The server hands a request to move a window to the window manager, which then makes the move. */
void ping_window_manager(struct ping *ping)
{
	ping->window = ping->probe;
	ping->serial++;

	const int32_t x = probe_position(ping);
	xcb_configure_window(xlink_connection(ping->link), ping->probe, XCB_CONFIG_WINDOW_X, &x);
}

bool ping_cancel(struct ping *ping)
{
	bool was_due = ping->window != XCB_NONE;

	ping->window = XCB_NONE;
	return was_due;
}

struct ping *ping_new(struct xlink *link, loop_fn *on_answer, void *context)
{
	struct ping *ping = must_alloc(sizeof(*ping));

	*ping = (struct ping){
		.link = link,
		.listener = { .on_open = on_open, .on_event = on_event, .context = ping },
		.on_answer = on_answer,
		.context = context,
	};
	xlink_listen(link, &ping->listener);
	return ping;
}
