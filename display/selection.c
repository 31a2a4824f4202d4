#include "display/selection.h"

#include "common/buffer.h"
#include "common/limits.h"
#include "common/own.h"
#include "display/xquery.h"

#define EVENT_SIZE 32

enum {
	ATOM_CLIPBOARD,
	ATOM_INCR,
	ATOM_TARGETS,
	ATOM_UTF8_STRING,
	ATOM_TEXT_PLAIN,
	ATOM_COUNT,
};

static const char *const atom_names[] = {
	[ATOM_CLIPBOARD] = "CLIPBOARD",
	[ATOM_INCR] = "INCR",
	[ATOM_TARGETS] = "TARGETS",
	[ATOM_UTF8_STRING] = "UTF8_STRING",
	[ATOM_TEXT_PLAIN] = "text/plain;charset=utf-8",
};

enum paste_state {
	PASTE_IDLE,
	PASTE_ASKED,
	PASTE_REFUSED,
	PASTE_ANSWERED,
	PASTE_IN_PIECES,
};

struct selection {
	struct xlink *link;
	struct xlink_listener listener;
	loop_fn *on_news;
	void *context;
	xcb_atom_t atoms[ATOM_COUNT];

	xcb_window_t owner; /* Ours. */
	json_t *text;	    /* NULL unless the selection is ours. */

	/* A new one for each paste, so that a late answer to the last cannot be mistaken. */
	xcb_window_t inbox;
	enum paste_state state;
	xcb_atom_t target;
	struct buffer pasted;
};

static xcb_window_t make_window(struct selection *selection)
{
	xcb_connection_t *x = xlink_connection(selection->link);
	const uint32_t events = XCB_EVENT_MASK_PROPERTY_CHANGE;
	xcb_window_t window = xcb_generate_id(x);

	xcb_create_window(x, 0, window, xlink_setup(selection->link)->root, -1, -1, 1, 1, 0,
			  XCB_WINDOW_CLASS_INPUT_ONLY, XCB_COPY_FROM_PARENT, XCB_CW_EVENT_MASK,
			  &events);
	return window;
}

static xcb_window_t find_owner(struct selection *selection)
{
	xcb_connection_t *x = xlink_connection(selection->link);
	AUTO_FREE xcb_get_selection_owner_reply_t *reply = xcb_get_selection_owner_reply(
		x, xcb_get_selection_owner(x, selection->atoms[ATOM_CLIPBOARD]), NULL);

	return reply ? reply->owner : XCB_NONE;
}

void selection_own(struct selection *selection, json_t *text)
{
	json_incref(text);
	json_decref(selection->text);
	selection->text = text;
	xcb_set_selection_owner(xlink_connection(selection->link), selection->owner,
				selection->atoms[ATOM_CLIPBOARD], XCB_CURRENT_TIME);
}

const json_t *selection_text_of(const struct selection *selection, xcb_window_t owner)
{
	return owner == selection->owner ? selection->text : NULL;
}

/* In one piece, since a request to the server may have many times CLIPBOARD_MAX. */
static bool deliver(struct selection *selection, xcb_window_t window, xcb_atom_t property,
		    xcb_atom_t target)
{
	xcb_connection_t *x = xlink_connection(selection->link);
	const xcb_atom_t *atoms = selection->atoms;
	const xcb_atom_t targets[] = { atoms[ATOM_TARGETS], atoms[ATOM_UTF8_STRING],
				       atoms[ATOM_TEXT_PLAIN] };

	if (target == atoms[ATOM_TARGETS])
		xcb_change_property(x, XCB_PROP_MODE_REPLACE, window, property, XCB_ATOM_ATOM, 32,
				    ARRAY_SIZE(targets), targets);
	else if (target == atoms[ATOM_UTF8_STRING] || target == atoms[ATOM_TEXT_PLAIN])
		xcb_change_property(x, XCB_PROP_MODE_REPLACE, window, property, target, 8,
				    (uint32_t)json_string_length(selection->text),
				    json_string_value(selection->text));
	else
		return false;
	return true;
}

static void serve(struct selection *selection, const xcb_selection_request_event_t *request)
{
	/* There is more than one of us on the connection. */
	if (request->owner != selection->owner)
		return;

	xcb_connection_t *x = xlink_connection(selection->link);
	xcb_atom_t property = request->property ?: request->target;
	bool is_delivered = selection->text &&
			    deliver(selection, request->requestor, property, request->target);

	/* libxcb sends a whole event, and this structure is shorter. */
	union {
		char bytes[EVENT_SIZE];
		xcb_selection_notify_event_t fields;
	} answer = { { 0 } };

	answer.fields.response_type = XCB_SELECTION_NOTIFY;
	answer.fields.time = request->time;
	answer.fields.requestor = request->requestor;
	answer.fields.selection = request->selection;
	answer.fields.target = request->target;
	answer.fields.property = is_delivered ? property : XCB_NONE;
	xcb_send_event(x, false, request->requestor, XCB_EVENT_MASK_NO_EVENT, answer.bytes);
	xcb_flush(x);
}

static void ask_for(struct selection *selection, xcb_atom_t target)
{
	xcb_atom_t clipboard = selection->atoms[ATOM_CLIPBOARD];

	selection->state = PASTE_ASKED;
	selection->target = target;
	xcb_convert_selection(xlink_connection(selection->link), selection->inbox, clipboard,
			      target, clipboard, XCB_CURRENT_TIME);
}

void selection_start_paste(struct selection *selection)
{
	if (selection->inbox != XCB_NONE)
		xcb_destroy_window(xlink_connection(selection->link), selection->inbox);
	selection->inbox = make_window(selection);
	ask_for(selection, selection->atoms[ATOM_UTF8_STRING]);
}

/* Returns 1 if that was the last. Deleting a piece is what asks for the next. */
static int take_piece(struct selection *selection, struct fault *fault)
{
	xcb_connection_t *x = xlink_connection(selection->link);
	xcb_atom_t name = selection->atoms[ATOM_CLIPBOARD];
	AUTO_XPROPERTY struct xproperty piece =
		xproperty_read(x, selection->inbox, name, CLIPBOARD_MAX);
	bool is_only_piece = selection->state == PASTE_ANSWERED;

	if (piece.type == XCB_NONE)
		return is_only_piece;

	xcb_delete_property(x, selection->inbox, name);
	if (is_only_piece && piece.type == selection->atoms[ATOM_INCR]) {
		selection->state = PASTE_IN_PIECES;
		return 0;
	}

	if (piece.is_cut || piece.size > CLIPBOARD_MAX - selection->pasted.size)
		return fault_set(
			fault, FAULT_TOO_LARGE,
			"The clipboard holds more than the limit of %d bytes; paste it into "
			"a file and read that.",
			CLIPBOARD_MAX);
	if (piece.size > 0 && buffer_append(&selection->pasted, piece.bytes, piece.size) < 0)
		return fault_errno(fault, -ENOMEM, "Cannot keep the clipboard's text");
	return is_only_piece || piece.size == 0;
}

int selection_continue_paste(struct selection *selection, json_t **ret, struct fault *fault)
{
	if (selection->state == PASTE_IDLE)
		return 0;

	/* Old programs have only Latin-1. */
	if (selection->state == PASTE_REFUSED && selection->target != XCB_ATOM_STRING)
		ask_for(selection, XCB_ATOM_STRING);
	if (selection->state == PASTE_ASKED)
		return 0;

	int r = selection->state == PASTE_REFUSED ? 1 : take_piece(selection, fault);
	if (r <= 0)
		return r;

	*ret = xproperty_text(selection->target, selection->pasted.data, selection->pasted.size);
	return *ret ? 1 : fault_errno(fault, -ENOMEM, "Cannot keep the clipboard's text");
}

void selection_end_paste(struct selection *selection)
{
	selection->state = PASTE_IDLE;
	buffer_finish(&selection->pasted);
}

static void on_answer(struct selection *selection, const xcb_selection_notify_event_t *answer)
{
	if (selection->state != PASTE_ASKED || answer->requestor != selection->inbox)
		return;
	selection->state = answer->property == XCB_NONE ? PASTE_REFUSED : PASTE_ANSWERED;
	selection->on_news(selection->context);
}

static void on_property(struct selection *selection, const xcb_property_notify_event_t *change)
{
	if (selection->state == PASTE_IN_PIECES && change->window == selection->inbox &&
	    change->state == XCB_PROPERTY_NEW_VALUE)
		selection->on_news(selection->context);
}

/* The server is asked, since the news may be older than our latest claim. */
static void on_lost(struct selection *selection)
{
	if (selection->text && find_owner(selection) != selection->owner)
		json_decref(take_ptr(&selection->text));
}

static void on_event(const xcb_generic_event_t *event, void *context)
{
	switch (event->response_type) {
	case XCB_SELECTION_REQUEST:
		serve(context, (const xcb_selection_request_event_t *)event);
		break;
	case XCB_SELECTION_CLEAR:
		on_lost(context);
		break;
	case XCB_SELECTION_NOTIFY:
	case XCB_SELECTION_NOTIFY | XLINK_EVENT_SENT:
		on_answer(context, (const xcb_selection_notify_event_t *)event);
		break;
	case XCB_PROPERTY_NOTIFY:
		on_property(context, (const xcb_property_notify_event_t *)event);
		break;
	default:
		break;
	}
}

static int on_open(void *context)
{
	struct selection *selection = context;
	AUTO_JSON json_t *text = take_ptr(&selection->text);

	for (size_t i = 0; i < ATOM_COUNT; i++) {
		selection->atoms[i] = xquery_atom(xlink_connection(selection->link), atom_names[i]);
		if (selection->atoms[i] == XCB_NONE)
			return -EPROTO;
	}

	selection->inbox = XCB_NONE;
	selection->owner = make_window(selection);
	if (text && find_owner(selection) == XCB_NONE)
		selection_own(selection, text);
	return 0;
}

struct selection *selection_new(struct xlink *link, loop_fn *on_news, void *context)
{
	struct selection *selection = must_alloc(sizeof(*selection));

	*selection = (struct selection){
		.link = link,
		.listener = { .on_open = on_open, .on_event = on_event, .context = selection },
		.on_news = on_news,
		.context = context,
	};
	xlink_listen(link, &selection->listener);
	return selection;
}
