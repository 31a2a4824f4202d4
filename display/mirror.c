/* It pastes by itself, outside the input queue, so that a program that hangs delays no input. */
#include "display/mirror.h"

#include <xcb/xfixes.h>

#include "common/own.h"
#include "display/xquery.h"

struct mirror {
	struct xlink *link;
	struct xlink_listener listener;
	struct desk *desk;
	const struct selection *own;
	const struct hands *hands;

	struct selection *reader;
	struct timer *timer;
	int first_event;

	/* Of the last copy. */
	xcb_window_t owner;
	uint64_t term;
	bool is_new;
};

static void publish(struct mirror *mirror, const json_t *text)
{
	uint64_t origin = text == mirror->hands->text ? mirror->hands->text_guest : 0;

	desk_publish(mirror->desk, mirror->term, origin, json_string_value(text),
		     json_string_length(text));
}

/* Returns true when there is no more to come. Text that is too large is not passed on. */
static bool read_copy(struct mirror *mirror)
{
	const json_t *ours = selection_text_of(mirror->own, mirror->owner);
	AUTO_JSON json_t *text = NULL;
	struct fault unreported;

	if (mirror->is_new) {
		mirror->is_new = false;
		selection_end_paste(mirror->reader);
		if (ours) {
			publish(mirror, ours);
			return true;
		}
		selection_start_paste(mirror->reader);
	}

	int r = selection_continue_paste(mirror->reader, &text, &unreported);
	if (r > 0)
		publish(mirror, text);
	return r != 0;
}

static void on_turn(void *context)
{
	struct mirror *mirror = context;
	struct fault unreported;

	xlink_enter(mirror->link);
	if (read_copy(mirror))
		selection_end_paste(mirror->reader);
	(void)xlink_leave(mirror->link, 0, &unreported);
}

static void on_news(void *context)
{
	struct mirror *mirror = context;

	timer_start(mirror->timer, 0);
}

static void on_event(const xcb_generic_event_t *event, void *context)
{
	const xcb_xfixes_selection_notify_event_t *claim = (const void *)event;
	struct mirror *mirror = context;

	if (event->response_type != mirror->first_event + XCB_XFIXES_SELECTION_NOTIFY ||
	    claim->owner == XCB_NONE)
		return;

	mirror->owner = claim->owner;
	mirror->term = desk_term(mirror->desk);
	if (mirror->term != 0) {
		mirror->is_new = true;
		on_news(mirror);
	}
}

static int on_open(void *context)
{
	struct mirror *mirror = context;
	xcb_connection_t *x = xlink_connection(mirror->link);

	mirror->first_event = xlink_require(mirror->link, &xcb_xfixes_id);
	if (mirror->first_event < 0)
		return -EPROTO;

	xcb_discard_reply(x, xcb_xfixes_query_version(x, XCB_XFIXES_MAJOR_VERSION, 0).sequence);
	xcb_xfixes_select_selection_input(x, xlink_setup(mirror->link)->root,
					  xquery_atom(x, "CLIPBOARD"),
					  XCB_XFIXES_SELECTION_EVENT_MASK_SET_SELECTION_OWNER);
	return 0;
}

static void on_close(void *context)
{
	struct mirror *mirror = context;

	timer_stop(mirror->timer);
	selection_end_paste(mirror->reader);
}

void mirror_start(struct xlink *link, struct desk *desk, const struct selection *own,
		  const struct hands *hands)
{
	struct mirror *mirror = must_alloc(sizeof(*mirror));

	*mirror = (struct mirror){
		.link = link,
		.listener = { .on_open = on_open,
			      .on_event = on_event,
			      .on_close = on_close,
			      .context = mirror },
		.desk = desk,
		.own = own,
		.hands = hands,
		.reader = selection_new(link, on_news, mirror),
		.timer = timer_new(on_turn, mirror),
	};
	xlink_listen(link, &mirror->listener);
}
