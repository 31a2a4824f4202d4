#include "session/guest/kiosk.h"

#include <stdbool.h>
#include <string.h>
#include <xcb/xcb.h>

#include "common/own.h"
#include "session/guest/daemon.h"
#include "session/guest/ewmh.h"

/* Further windows stay unmapped. */
#define WINDOWS_MAX 256

/* Set in the type of an event that a client made up. */
#define EVENT_SENT 0x80

/* How far below the top Chromium puts its hint on leaving fullscreen, and its download notice. */
#define HINT_TOP 45

enum {
	WM_STATE_WITHDRAWN,
	WM_STATE_NORMAL
};
enum {
	STATE_REMOVE,
	STATE_ADD,
	STATE_TOGGLE
};

static struct {
	xcb_connection_t *x;
	xcb_window_t root;
	int news_fd;
	uint16_t width, height;

	xcb_window_t windows[WINDOWS_MAX]; /* From the bottom up. */
	size_t count;
} kiosk;

/* The round trip makes sure that the server has done what the news is about. */
static void tell(char news)
{
	free(xcb_get_input_focus_reply(kiosk.x, xcb_get_input_focus(kiosk.x), NULL));
	if (write(kiosk.news_fd, &news, 1) < 0)
		_exit(EXIT_FAILURE);
}

/* Its place in the stack, or kiosk.count if it is not one of ours. */
static size_t level_of(xcb_window_t window)
{
	size_t level = 0;

	while (level < kiosk.count && kiosk.windows[level] != window)
		level++;
	return level;
}

static bool is_managed(xcb_window_t window)
{
	return level_of(window) < kiosk.count;
}

static void unlist(xcb_window_t window)
{
	size_t level = level_of(window);

	if (level < kiosk.count)
		memmove(&kiosk.windows[level], &kiosk.windows[level + 1],
			(--kiosk.count - level) * sizeof(window));
}

static void focus_top(void)
{
	xcb_window_t top = kiosk.count > 0 ? kiosk.windows[kiosk.count - 1] : XCB_NONE;

	xcb_set_input_focus(kiosk.x, XCB_INPUT_FOCUS_POINTER_ROOT, top, XCB_CURRENT_TIME);
	ewmh_set(kiosk.root, NET_CLIENT_LIST, XCB_ATOM_WINDOW, kiosk.windows, kiosk.count);
	ewmh_set(kiosk.root, NET_ACTIVE_WINDOW, XCB_ATOM_WINDOW, &top, 1);
}

static void bring_to_top(xcb_window_t window)
{
	unlist(window);
	kiosk.windows[kiosk.count++] = window;
	xcb_configure_window(kiosk.x, window, XCB_CONFIG_WINDOW_STACK_MODE,
			     &(uint32_t){ XCB_STACK_MODE_ABOVE });
	xcb_map_window(kiosk.x, window);
	focus_top();
}

/* The event is for a program that has asked for another size, and counts on getting it. */
static void fill_screen(xcb_window_t window)
{
	const uint32_t place[] = { 0, 0, kiosk.width, kiosk.height, 0 };
	const union {
		char bytes[32];
		xcb_configure_notify_event_t event;
	} notice = { .event = { .response_type = XCB_CONFIGURE_NOTIFY,
				.event = window,
				.window = window,
				.width = kiosk.width,
				.height = kiosk.height } };

	xcb_configure_window(kiosk.x, window,
			     XCB_CONFIG_WINDOW_X | XCB_CONFIG_WINDOW_Y | XCB_CONFIG_WINDOW_WIDTH |
				     XCB_CONFIG_WINDOW_HEIGHT | XCB_CONFIG_WINDOW_BORDER_WIDTH,
			     place);
	xcb_send_event(kiosk.x, false, window, XCB_EVENT_MASK_STRUCTURE_NOTIFY, notice.bytes);
}

static void set_state(xcb_window_t window, uint32_t state)
{
	ewmh_set(window, WM_STATE, ewmh_atom(WM_STATE), (uint32_t[]){ state, XCB_NONE }, 2);
}

static void manage(xcb_window_t window)
{
	if (kiosk.count == WINDOWS_MAX && !is_managed(window))
		return;
	fill_screen(window);
	set_state(window, WM_STATE_NORMAL);
	bring_to_top(window);
	tell(KIOSK_NEWS_WINDOW);
}

static void release(xcb_window_t window)
{
	if (!is_managed(window))
		return;
	unlist(window);
	set_state(window, WM_STATE_WITHDRAWN);
	focus_top();
}

static void follow_screen(uint16_t width, uint16_t height)
{
	kiosk.width = width;
	kiosk.height = height;
	for (size_t i = 0; i < kiosk.count; i++)
		fill_screen(kiosk.windows[i]);
	ewmh_set(kiosk.root, NET_DESKTOP_GEOMETRY, XCB_ATOM_CARDINAL, (uint32_t[]){ width, height },
		 2);
}

/* A window that is not mapped may do as it likes. The event has its place as it is, or as asked. */
static void on_configure_request(const xcb_configure_request_event_t *event)
{
	const int32_t place[] = { event->x, event->y, event->width, event->height };

	if (is_managed(event->window))
		fill_screen(event->window);
	else
		xcb_configure_window(kiosk.x, event->window,
				     XCB_CONFIG_WINDOW_X | XCB_CONFIG_WINDOW_Y |
					     XCB_CONFIG_WINDOW_WIDTH | XCB_CONFIG_WINDOW_HEIGHT,
				     place);
}

static void on_state_request(xcb_window_t window, const uint32_t *data)
{
	xcb_atom_t fullscreen = ewmh_atom(NET_WM_STATE_FULLSCREEN);

	if (data[1] != fullscreen && data[2] != fullscreen)
		return;

	bool wanted = data[0] == STATE_TOGGLE
			      ? !ewmh_has(window, NET_WM_STATE, NET_WM_STATE_FULLSCREEN)
			      : data[0] == STATE_ADD;
	ewmh_set(window, NET_WM_STATE, XCB_ATOM_ATOM, &fullscreen, wanted);
	fill_screen(window);
	if (!wanted)
		tell(KIOSK_NEWS_WINDOW);
}

static void on_message(const xcb_client_message_event_t *event)
{
	if (!is_managed(event->window))
		return;
	if (event->type == ewmh_atom(NET_ACTIVE_WINDOW))
		bring_to_top(event->window);
	else if (event->type == ewmh_atom(NET_CLOSE_WINDOW))
		ewmh_close(event->window);
	else if (event->type == ewmh_atom(NET_WM_STATE))
		on_state_request(event->window, event->data.data32);
}

/* No flag or policy of Chromium 156 turns its hints off, but each is a window of its own. */
static void hide_if_hint(xcb_window_t window)
{
	AUTO_FREE xcb_get_geometry_reply_t *place =
		xcb_get_geometry_reply(kiosk.x, xcb_get_geometry(kiosk.x, window), NULL);

	if (place && place->y == HINT_TOP && abs(2 * place->x + place->width - kiosk.width) <= 1 &&
	    ewmh_has(window, NET_WM_WINDOW_TYPE, NET_WM_WINDOW_TYPE_NOTIFICATION))
		xcb_unmap_window(kiosk.x, window);
}

static void on_configured(const xcb_configure_notify_event_t *event)
{
	if (event->window == kiosk.root)
		follow_screen(event->width, event->height);
	else if (event->override_redirect)
		hide_if_hint(event->window);
}

/* Errors are about windows that have just gone, and are ignored. */
static void on_event(const void *event)
{
	switch (((const xcb_generic_event_t *)event)->response_type & ~EVENT_SENT) {
	case XCB_MAP_REQUEST:
		manage(((const xcb_map_request_event_t *)event)->window);
		break;
	case XCB_MAP_NOTIFY:
		hide_if_hint(((const xcb_map_notify_event_t *)event)->window);
		break;
	case XCB_UNMAP_NOTIFY:
		release(((const xcb_unmap_notify_event_t *)event)->window);
		break;
	case XCB_DESTROY_NOTIFY:
		release(((const xcb_destroy_notify_event_t *)event)->window);
		break;
	case XCB_CONFIGURE_REQUEST:
		on_configure_request(event);
		break;
	case XCB_CONFIGURE_NOTIFY:
		on_configured(event);
		break;
	case XCB_CLIENT_MESSAGE:
		on_message(event);
		break;
	default:
		break;
	}
}

/* The windows that were mapped before this process started. */
static void adopt_windows(void)
{
	AUTO_FREE xcb_query_tree_reply_t *tree =
		xcb_query_tree_reply(kiosk.x, xcb_query_tree(kiosk.x, kiosk.root), NULL);

	for (int i = 0; tree && i < tree->children_len; i++) {
		xcb_window_t window = xcb_query_tree_children(tree)[i];
		AUTO_FREE xcb_get_window_attributes_reply_t *attributes =
			xcb_get_window_attributes_reply(
				kiosk.x, xcb_get_window_attributes(kiosk.x, window), NULL);

		if (attributes && !attributes->override_redirect &&
		    attributes->map_state == XCB_MAP_STATE_VIEWABLE)
			manage(window);
	}
}

static int take_screen(void)
{
	const uint32_t events = XCB_EVENT_MASK_SUBSTRUCTURE_REDIRECT |
				XCB_EVENT_MASK_SUBSTRUCTURE_NOTIFY |
				XCB_EVENT_MASK_STRUCTURE_NOTIFY;
	xcb_connection_t *x = kiosk.x = xcb_connect(DAEMON_DISPLAY, NULL);

	if (xcb_connection_has_error(x))
		return -ECONNREFUSED;
	kiosk.root = xcb_setup_roots_iterator(xcb_get_setup(x)).data->root;

	AUTO_FREE xcb_generic_error_t *error = xcb_request_check(
		x, xcb_change_window_attributes_checked(x, kiosk.root, XCB_CW_EVENT_MASK, &events));
	AUTO_FREE xcb_get_geometry_reply_t *screen =
		xcb_get_geometry_reply(x, xcb_get_geometry(x, kiosk.root), NULL);
	if (error || !screen)
		return -EBUSY;

	ewmh_announce(x, kiosk.root, KIOSK_NAME);
	follow_screen(screen->width, screen->height);
	adopt_windows();
	return 0;
}

int kiosk_run(int news_fd)
{
	kiosk.news_fd = news_fd;

	int r = take_screen();
	if (r < 0)
		return r;
	tell(KIOSK_NEWS_READY);

	while (xcb_flush(kiosk.x) > 0) {
		AUTO_FREE xcb_generic_event_t *event = xcb_wait_for_event(kiosk.x);

		if (event)
			on_event(event);
	}
	return -ECONNRESET;
}
