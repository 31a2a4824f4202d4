#include "session/page/open.h"

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/words.h"
#include "session/page/browser.h"

/* How long a page gets to finish loading: once it has drawn something, and when it has not. */
#define PAINTED_WAIT_MS 1000
#define UNPAINTED_WAIT_MS 5000

/* A dialog stops its page, so no frame can prove that it has been drawn. */
#define DIALOG_WAIT_MS 300

/* Between tries, when Chromium has no frame to give because it is changing renderers. */
#define RETRY_WAIT_MS 20

struct opening {
	struct peer_call *call;
	const char *url;
	struct browser_client client;
	struct timer *deadline;
	struct timer *wait;

	struct cdp *cdp; /* NULL until the browser is ready. */
	char *tab;	 /* Also the id of its main frame. */
	char *session;
	json_int_t step; /* The one call whose answer is awaited. */

	bool arrived; /* The navigation has ended, in a page or in an error page. */
	bool loading;
	bool painted;
	bool has_dialog;
};

/* Answers with fault, or with success if that is NULL, and frees the opening. */
static void finish(const struct fault *fault, void *context)
{
	struct opening *opening = context;

	if (opening->cdp)
		cdp_cancel(opening->cdp, opening->step);
	if (opening->session)
		cdp_call(opening->cdp,
			 &(struct cdp_request){
				 .method = "Target.detachFromTarget",
				 .params = json_pack("{ss}", "sessionId", opening->session),
			 });
	if (fault)
		peer_fail_with(opening->call, fault);
	else
		peer_reply(opening->call, NULL);

	browser_remove_client(&opening->client);
	timer_free(opening->deadline);
	timer_free(opening->wait);
	free(opening->tab);
	free(opening->session);
	free(opening);
}

static void fail(struct opening *opening, enum fault_kind kind, const char *cause)
{
	struct fault fault;

	fault_format(&fault, kind, "The browser cannot open \"%.200s\": %s.", opening->url, cause);
	finish(&fault, opening);
}

/* Calls the tab, or the browser until we are attached. Takes params. */
static json_int_t call_tab(struct opening *opening, const char *method, json_t *params,
			   cdp_answer_fn *on_answer)
{
	return cdp_call(opening->cdp, &(struct cdp_request){ opening->session, method, params,
							     on_answer, opening });
}

static void take_step(struct opening *opening, const char *method, json_t *params,
		      cdp_answer_fn *on_answer)
{
	cdp_cancel(opening->cdp, opening->step);
	opening->step = call_tab(opening, method, params, on_answer);
}

static void on_frame_shown(const json_t *result, const char *error, void *context)
{
	struct opening *opening = context;

	(void)error;
	if (result)
		finish(NULL, opening);
	else
		timer_start(opening->wait, RETRY_WAIT_MS);
}

/*
 * A screenshot that is not "from the surface" has the page draw a frame, waits until the window has
 * presented it, and then copies the window. Only its arrival matters, so it is the cheapest kind.
 */
static void await_frame(struct opening *opening)
{
	timer_stop(opening->wait);

	/* On a blank page the keyboard stays in the address bar. */
	if (!text_equal(opening->url, "about:blank"))
		call_tab(opening, "Page.bringToFront", NULL, NULL);
	take_step(opening, "Page.captureScreenshot",
		  json_pack("{sb ss si}", "fromSurface", false, "format", "jpeg", "quality", 0),
		  on_frame_shown);
}

static void on_wait_over(void *context)
{
	struct opening *opening = context;

	if (opening->has_dialog)
		finish(NULL, opening);
	else
		await_frame(opening);
}

/* Starts the wait over, since the page has moved on. */
static void reconsider(struct opening *opening)
{
	if (!opening->arrived)
		return;

	cdp_cancel(opening->cdp, opening->step);
	if (opening->has_dialog)
		timer_start(opening->wait, DIALOG_WAIT_MS);
	else if (opening->loading)
		timer_start(opening->wait, opening->painted ? PAINTED_WAIT_MS : UNPAINTED_WAIT_MS);
	else
		await_frame(opening);
}

static void on_frame_event(struct opening *opening, const char *method, const json_t *params)
{
	if (text_equal(method, "Page.frameStartedLoading")) {
		opening->loading = true;
		opening->painted = false;
	} else if (text_equal(method, "Page.frameStoppedLoading")) {
		opening->loading = false;
	} else if (text_equal(field_text(params, "name"), "init")) {
		opening->painted = false;
	} else if (text_equal(field_text(params, "name"), "firstPaint") && opening->loading) {
		opening->painted = true;
	} else {
		return;
	}
	reconsider(opening);
}

static void on_event(const char *session, const char *method, const json_t *params, void *context)
{
	struct opening *opening = context;

	if (!text_equal(session, opening->session))
		return;

	if (text_equal(method, "Inspector.targetCrashed")) {
		fail(opening, FAULT_INTERNAL, "the page crashed, perhaps for lack of memory");
	} else if (text_equal(method, "Inspector.detached")) {
		fail(opening, FAULT_INTERNAL, "its tab was closed");
	} else if (text_equal(method, "Page.javascriptDialogOpening")) {
		opening->has_dialog = true;
		reconsider(opening);
	} else if (text_equal(field_text(params, "frameId"), opening->tab)) {
		on_frame_event(opening, method, params);
	}
}

static void on_navigated(const json_t *result, const char *error, void *context)
{
	struct opening *opening = context;

	if (!result) {
		fail(opening, FAULT_INVALID_PARAMS, error);
		return;
	}

	/* A download, an empty answer or a jump within the page leaves the old document there. */
	if (!field_text(result, "loaderId") ||
	    text_equal(field_text(result, "errorText"), "net::ERR_ABORTED"))
		opening->loading = false;
	opening->arrived = true;
	reconsider(opening);
}

static void on_attached(const json_t *result, const char *error, void *context)
{
	struct opening *opening = context;
	const char *session = field_text(result, "sessionId");

	if (!session) {
		fail(opening, FAULT_INTERNAL, error ? error : "it did not attach to the tab");
		return;
	}

	opening->session = must_strdup(session);
	opening->loading = true;
	call_tab(opening, "Page.enable", NULL, NULL);
	call_tab(opening, "Page.setLifecycleEventsEnabled", json_pack("{sb}", "enabled", true),
		 NULL);
	take_step(opening, "Page.navigate", json_pack("{ss}", "url", opening->url), on_navigated);
}

static void on_targets(const json_t *result, const char *error, void *context)
{
	struct opening *opening = context;
	const char *tab = browser_first_tab(result);

	if (!tab) {
		fail(opening, FAULT_INTERNAL, error ? error : "it has no tab");
		return;
	}

	opening->tab = must_strdup(tab);
	take_step(opening, "Target.attachToTarget",
		  json_pack("{ss sb}", "targetId", tab, "flatten", true), on_attached);
}

static void on_browser_ready(struct cdp *cdp, void *context)
{
	struct opening *opening = context;

	opening->cdp = cdp;
	take_step(opening, "Target.getTargets", NULL, on_targets);
}

static void on_deadline(void *context)
{
	struct opening *opening = context;

	if (opening->arrived && opening->painted)
		finish(NULL, opening);
	else if (opening->arrived)
		fail(opening, FAULT_TIMEOUT, "the page drew nothing in time");
	else if (opening->session)
		fail(opening, FAULT_TIMEOUT, "the site did not answer in time");
	else
		fail(opening, FAULT_TIMEOUT, "it did not start in time");
}

void open_page(struct peer_call *call, void *context)
{
	const char *url = field_text(call->params, "url");
	json_int_t timeout_ms = field_integer(call->params, "timeout_ms");
	struct fault fault;

	(void)context;
	if (!url || timeout_ms <= 0) {
		peer_fail(call, FAULT_INVALID_PARAMS,
			  "page.open needs \"url\" and \"timeout_ms\".");
		return;
	}
	if (words_check(json_object_get(call->params, "url"), "url", &fault) < 0) {
		peer_fail_with(call, &fault);
		return;
	}

	struct opening *opening = must_alloc(sizeof(*opening));
	*opening = (struct opening){
		.call = call,
		.url = url,
		.client = { .on_ready = on_browser_ready,
			    .on_event = on_event,
			    .on_exit = finish,
			    .context = opening },
		.deadline = timer_new(on_deadline, opening),
		.wait = timer_new(on_wait_over, opening),
	};
	timer_start(opening->deadline, (uint64_t)timeout_ms);
	browser_add_client(&opening->client);
}
