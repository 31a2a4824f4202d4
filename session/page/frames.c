#include "session/page/frames.h"

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/browser.h"
#include "session/page/documents.h"
#include "session/page/tabs.h"

struct frame {
	LIST_ENTRY(frame) link;
	char *id;
	char *session;
	char *parent_session;
};

static LIST_HEAD(, frame) frames;

static void attach_frames(const char *session)
{
	tabs_tell(session, "Target.setAutoAttach", tabs_attach_params("iframe", false));
}

const char *frames_session(const char *frame_id)
{
	const struct frame *frame;

	LIST_FOREACH(frame, &frames, link)
		if (text_equal(frame->id, frame_id))
			return frame->session;
	return NULL;
}

/* One that has this session, or else lies directly below it. */
static struct frame *find_near(const char *session)
{
	struct frame *frame;

	LIST_FOREACH(frame, &frames, link)
		if (text_equal(frame->session, session) ||
		    text_equal(frame->parent_session, session))
			break;
	return frame;
}

/* No event tells of the sessions below one that ends. */
/* NOLINTNEXTLINE(misc-no-recursion): Chromium bounds how deeply frames nest. */
static void forget_session(const char *session)
{
	struct frame *frame;

	documents_forget_session(session);
	while ((frame = find_near(session))) {
		LIST_REMOVE(frame, link);
		forget_session(frame->session);
		free(frame->id);
		free(frame->session);
		free(frame->parent_session);
		free(frame);
	}
}

static void on_attached(const char *parent_session, const json_t *params)
{
	const json_t *target = json_object_get(params, "targetInfo");
	const char *session = field_text(params, "sessionId");
	const char *id = field_text(target, "targetId");

	if (!session || !id || !text_equal(field_text(target, "type"), "iframe") ||
	    !(tabs_find_by_session(parent_session) || find_near(parent_session)))
		return;

	struct frame *frame = must_alloc(sizeof(*frame));
	frame->id = must_strdup(id);
	frame->session = must_strdup(session);
	frame->parent_session = must_strdup(parent_session);
	LIST_INSERT_HEAD(&frames, frame, link);
	attach_frames(session);
	tabs_tell(session, "Page.enable", NULL);
	tabs_tell(session, "Runtime.runIfWaitingForDebugger", NULL);
}

static void on_event(const char *session, const char *method, const json_t *params, void *context)
{
	(void)context;
	if (text_equal(method, "Target.attachedToTarget"))
		on_attached(session, params);
	else if (text_equal(method, "Target.detachedFromTarget"))
		forget_session(field_text(params, "sessionId"));
	else if (text_equal(method, "Page.frameDetached"))
		documents_forget(documents_in_frame(session, field_text(params, "frameId")));
	else if (text_equal(method, "Page.frameNavigated"))
		documents_forget(documents_in_frame(
			session, field_text(json_object_get(params, "frame"), "id")));
}

static void on_tab_attach(struct tab *tab)
{
	attach_frames(tab->session);
}

static void on_tab_detach(struct tab *tab)
{
	forget_session(tab->session);
}

void frames_start(void)
{
	static struct tabs_observer observer = {
		.on_attach = on_tab_attach,
		.on_detach = on_tab_detach,
	};
	static struct browser_client client = { .on_event = on_event };

	tabs_observe(&observer);
	browser_add_client(&client);
}
