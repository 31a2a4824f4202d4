#include "session/page/intl.h"

#include "common/field.h"
#include "common/text.h"
#include "session/guest/region.h"
#include "session/page/tabs.h"

static struct {
	struct cdp *cdp;
	json_t *sessions; /* Its keys are our own CDP sessions. */
} intl;

/* Takes params. */
static void tell(const char *session, const char *method, json_t *params)
{
	cdp_call(intl.cdp,
		 &(struct cdp_request){ .session = session, .method = method, .params = params });
}

/* A new page, or a frame with a process of its own, then waits for us before it runs a script. */
static void follow(const char *session, const char *type)
{
	json_object_set_new(intl.sessions, session, json_true());
	tell(session, "Target.setAutoAttach", tabs_attach_params(type, true));
}

static void on_attached(const char *session)
{
	tell(session, "Emulation.setLocaleOverride", json_pack("{ss}", "locale", region_locale()));
	follow(session, "iframe");
	tell(session, "Runtime.runIfWaitingForDebugger", NULL);
}

void intl_on_event(const char *session, const char *method, const json_t *params)
{
	const char *child = field_text(params, "sessionId");

	if (!session || !child || !field_exists(intl.sessions, session))
		return;
	if (text_equal(method, "Target.attachedToTarget"))
		on_attached(child);
	else if (text_equal(method, "Target.detachedFromTarget"))
		json_object_del(intl.sessions, child);
}

static void on_browser_session(const json_t *result, const char *error, void *context)
{
	(void)error;
	(void)context;
	if (field_text(result, "sessionId"))
		follow(field_text(result, "sessionId"), "page");
}

void intl_start(struct cdp *cdp)
{
	if (text_equal(region_locale(), REGION_LOCALE_DEFAULT))
		return;

	json_decref(intl.sessions);
	intl.sessions = json_object();
	intl.cdp = cdp;

	/* A session has one rule for attaching, and that of the pipe's own is taken. */
	cdp_call(cdp, &(struct cdp_request){ .method = "Target.attachToBrowserTarget",
					     .on_answer = on_browser_session });
}
