/* window.list, .focus and .close, by asking the window manager as a taskbar would. */
#include <sys/param.h>

#include "common/field.h"
#include "common/own.h"
#include "display/action.h"
#include "display/xquery.h"

/* With every byte of every title escaped, the list still fits in what the manager takes. */
#define WINDOWS_MAX 256
#define TITLE_SIZE_MAX 512

#define FOCUS_TIMEOUT_MS 2000

/* A program may ask its user first, so after this the call succeeds anyway. */
#define CLOSE_TIMEOUT_MS 1000

#define LOOK_AGAIN_MS 5

/* In a request to the window manager: the user wants it, so it is not up for judgement. */
#define SOURCE_PAGER 2

struct errand {
	xcb_window_t window;
	uint64_t give_up_at_ms; /* 0 until the request is sent. */
};

static struct xproperty read_windows(struct xlink *link)
{
	xcb_connection_t *x = xlink_connection(link);

	return xproperty_read(x, xlink_setup(link)->root, xquery_atom(x, "_NET_CLIENT_LIST"),
			      WINDOWS_MAX * sizeof(xcb_window_t));
}

static bool is_listed(struct xlink *link, xcb_window_t window)
{
	AUTO_XPROPERTY struct xproperty windows = read_windows(link);

	return xproperty_has_word(&windows, window);
}

/* The child of the root that holds a window, or XCB_NONE. */
static xcb_window_t frame_of(struct xlink *link, xcb_window_t window)
{
	for (int depth = 0; depth < XQUERY_DEPTH_MAX && window != XCB_NONE; depth++) {
		xcb_window_t parent = xquery_parent(xlink_connection(link), window);

		if (parent == xlink_setup(link)->root)
			return window;
		window = parent;
	}
	return XCB_NONE;
}

static xcb_window_t focused_frame(struct xlink *link)
{
	xcb_connection_t *x = xlink_connection(link);
	AUTO_FREE xcb_get_input_focus_reply_t *reply =
		xcb_get_input_focus_reply(x, xcb_get_input_focus(x), NULL);

	return reply ? frame_of(link, reply->focus) : XCB_NONE;
}

static json_t *read_title(xcb_connection_t *x, xcb_window_t window)
{
	AUTO_XPROPERTY struct xproperty title =
		xproperty_read(x, window, xquery_atom(x, "_NET_WM_NAME"), TITLE_SIZE_MAX);

	if (title.type == XCB_NONE) {
		xproperty_finish(&title);
		title = xproperty_read(x, window, XCB_ATOM_WM_NAME, TITLE_SIZE_MAX);
	}
	return xproperty_text(title.type, title.bytes, title.size);
}

/* NULL if it has just gone. */
static json_t *describe(struct xlink *link, xcb_window_t window, xcb_window_t frame,
			xcb_window_t focused)
{
	xcb_connection_t *x = xlink_connection(link);
	AUTO_FREE xcb_get_geometry_reply_t *place =
		xcb_get_geometry_reply(x, xcb_get_geometry(x, frame), NULL);

	if (!place)
		return NULL;
	return json_pack("{sI so s[iiii] sb}", "id", (json_int_t)window, "title",
			 read_title(x, window), "rect", place->x, place->y, place->width,
			 place->height, "focused", frame == focused);
}

static int window_start(struct action *action, const json_t *params, struct fault *fault)
{
	struct errand *errand = action->state;

	(void)fault;
	errand->window = (xcb_window_t)field_integer(params, "id");
	return 0;
}

/* The order is the server's, since jwm 2.4 has that of _NET_CLIENT_LIST_STACKING wrong. */
static int list_step(struct action *action, struct fault *fault)
{
	struct xlink *link = action->devices->link;
	xcb_connection_t *x = xlink_connection(link);
	AUTO_XPROPERTY struct xproperty windows = read_windows(link);
	xcb_window_t frames[WINDOWS_MAX];

	(void)fault;
	for (size_t i = 0; i < windows.count; i++)
		frames[i] = frame_of(link, windows.words[i]);

	xcb_window_t focused = focused_frame(link);
	AUTO_FREE xcb_query_tree_reply_t *tree =
		xcb_query_tree_reply(x, xcb_query_tree(x, xlink_setup(link)->root), NULL);
	if (!tree)
		return -EPROTO;

	const xcb_window_t *stack = xcb_query_tree_children(tree);
	json_t *list = json_array();
	for (size_t level = MIN(tree->children_len, tree->length); level > 0; level--) {
		for (size_t i = 0; i < windows.count; i++) {
			if (frames[i] == XCB_NONE || frames[i] != stack[level - 1])
				continue;

			json_t *entry = describe(link, windows.words[i], frames[i], focused);
			if (entry)
				json_array_append_new(list, entry);
			frames[i] = XCB_NONE;
		}
	}
	action->result = json_pack("{so}", "windows", list);
	return ACTION_DONE;
}

const struct action_type action_window_list = {
	.state_size = sizeof(struct errand),
	.start = window_start,
	.step = list_step,
};

static int refuse_unlisted(const struct errand *errand, struct fault *fault)
{
	return fault_set(fault, FAULT_NOT_FOUND,
			 "There is no window %u; window.list has those that are open.",
			 errand->window);
}

/* The next step comes once the window manager has read the request. */
static int send_request(struct action *action, xcb_client_message_event_t message, const char *name,
			uint64_t timeout_ms)
{
	struct errand *errand = action->state;
	xcb_connection_t *x = xlink_connection(action->devices->link);

	message.response_type = XCB_CLIENT_MESSAGE;
	message.format = 32;
	message.window = errand->window;
	message.type = xquery_atom(x, name);
	xcb_send_event(x, false, xlink_setup(action->devices->link)->root,
		       XCB_EVENT_MASK_SUBSTRUCTURE_REDIRECT, (const char *)&message);

	errand->give_up_at_ms = loop_now_ms() + timeout_ms;
	ping_window_manager(action->ping);
	return action_wait(action, timeout_ms);
}

static int focus_step(struct action *action, struct fault *fault)
{
	const xcb_client_message_event_t request = { .data.data32 = { SOURCE_PAGER } };
	struct errand *errand = action->state;
	struct xlink *link = action->devices->link;

	if (!is_listed(link, errand->window))
		return refuse_unlisted(errand, fault);
	if (errand->give_up_at_ms == 0)
		return send_request(action, request, "_NET_ACTIVE_WINDOW", FOCUS_TIMEOUT_MS);

	xcb_window_t focused = focused_frame(link);
	if (focused != XCB_NONE && focused == frame_of(link, errand->window))
		return ACTION_DONE;
	if (loop_now_ms() < errand->give_up_at_ms)
		return action_wait(action, LOOK_AGAIN_MS);
	return fault_set(fault, FAULT_TIMEOUT,
			 "Window %u did not take the focus within %d seconds; a dialog of its "
			 "program may be open.",
			 errand->window, FOCUS_TIMEOUT_MS / 1000);
}

const struct action_type action_window_focus = {
	.state_size = sizeof(struct errand),
	.start = window_start,
	.step = focus_step,
};

static int close_step(struct action *action, struct fault *fault)
{
	const xcb_client_message_event_t request = { .data.data32 = { 0, SOURCE_PAGER } };
	struct errand *errand = action->state;
	bool is_open = is_listed(action->devices->link, errand->window);

	if (errand->give_up_at_ms == 0)
		return is_open ? send_request(action, request, "_NET_CLOSE_WINDOW",
					      CLOSE_TIMEOUT_MS)
			       : refuse_unlisted(errand, fault);
	if (is_open && loop_now_ms() < errand->give_up_at_ms)
		return action_wait(action, LOOK_AGAIN_MS);
	return ACTION_DONE;
}

const struct action_type action_window_close = {
	.state_size = sizeof(struct errand),
	.start = window_start,
	.step = close_step,
};
