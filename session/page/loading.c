#include "session/page/loading.h"

#include <stdio.h>

#include "common/field.h"
#include "common/text.h"
#include "session/page/obstacle.h"

/* A dialog stops its page, so no frame can prove that it has been drawn. */
#define DIALOG_WAIT_MS 300

/* Between tries, when Chromium has no frame to give because it is changing renderers. */
#define RETRY_WAIT_MS 20

#define ABORTED "net::ERR_ABORTED"

static void end(struct errand *errand, const json_t *result, const char *error)
{
	struct loading *loading = errand->state;

	(void)result;
	if (loading->is_done)
		return;
	loading->is_done = true;
	errand_drop_work(errand);
	loading->on_done(errand, NULL, error);
}

void loading_give_up(struct errand *errand)
{
	end(errand, NULL, NULL);
}

/*
 * A screenshot that is not "from the surface" has the page draw a frame, waits until the window has
 * presented it, and then copies the window. Only its arrival matters, so it is the cheapest kind.
 */
void loading_await_frame(struct errand *errand, errand_step_fn *step)
{
	errand_ask(errand, errand->tab->session, "Page.captureScreenshot",
		   json_pack("{sb ss si}", "fromSurface", false, "format", "jpeg", "quality", 0),
		   step);
}

static void show(struct errand *errand, const json_t *result, const char *error);

static void on_frame_shown(struct errand *errand, const json_t *result, const char *error)
{
	(void)error;
	if (result)
		loading_give_up(errand);
	else
		errand_pause(errand, RETRY_WAIT_MS, show);
}

/* A page that is busy, or whose window is minimized, presents nothing. */
static void show(struct errand *errand, const json_t *result, const char *error)
{
	const struct loading *loading = errand->state;

	(void)result;
	(void)error;
	if (errand->tab != tabs_active()) {
		loading_give_up(errand);
		return;
	}
	if (!loading->leaves_keyboard)
		errand_ask(errand, errand->tab->session, "Page.bringToFront", NULL, NULL);
	errand_pause(errand, loading->unpainted_wait_ms, end);
	loading_await_frame(errand, on_frame_shown);
}

/* Starts the wait over, since the page has moved on. */
static void reconsider(struct errand *errand)
{
	const struct loading *loading = errand->state;

	if (!loading->arrived && !errand->tab->dialog)
		return;

	/* Before it has arrived, the answer to the call that navigates is still wanted. */
	if (loading->arrived)
		errand_drop_work(errand);
	if (errand->tab->dialog)
		errand_pause(errand, DIALOG_WAIT_MS, end);
	else if (!loading->in_progress)
		show(errand, NULL, NULL);
	else if (loading->painted)
		errand_pause(errand, loading->painted_wait_ms, show);
	else
		errand_pause(errand, loading->unpainted_wait_ms, show);
}

/* Returns whether the event was one that we follow. */
static bool on_frame_event(struct loading *loading, const char *method, const json_t *params)
{
	if (text_equal(method, "Page.frameStartedLoading")) {
		loading->in_progress = loading->has_started = true;
		loading->painted = false;
	} else if (text_equal(method, "Page.frameStoppedLoading") &&
		   (loading->has_started || loading->arrived)) {
		loading->in_progress = false;
		loading->arrived = true;
	} else if (text_equal(method, "Page.frameNavigated") && loading->has_started) {
		loading->arrived = true;
	} else if (text_equal(field_text(params, "name"), "init")) {
		loading->painted = false;
	} else if (text_equal(field_text(params, "name"), "firstPaint") && loading->in_progress &&
		   loading->arrived) {
		loading->painted = true;
	} else {
		return false;
	}
	return true;
}

static void on_network_event(struct errand *errand, const char *method, const json_t *params)
{
	struct loading *loading = errand->state;
	const char *request = field_text(params, "requestId");
	const char *error = field_text(params, "errorText");

	if (text_equal(method, "Network.requestWillBeSent") && request &&
	    text_equal(field_text(params, "type"), "Document") &&
	    text_equal(field_text(params, "frameId"), errand->tab->page_id)) {
		snprintf(loading->request, sizeof(loading->request), "%s", request);
		loading->status = 0;
		loading->error[0] = '\0';
	} else if (!text_equal(request, loading->request)) {
		return;
	} else if (text_equal(method, "Network.responseReceived")) {
		loading->status = field_integer(json_object_get(params, "response"), "status");
	} else if (error && !loading->status && !text_equal(error, ABORTED)) {
		snprintf(loading->error, sizeof(loading->error), "%s", error);
	}
}

void loading_on_event(struct errand *errand, const char *session, const char *method,
		      const json_t *params)
{
	struct loading *loading = errand->state;
	const char *frame =
		field_text(params, "frameId") ?: field_text(json_object_get(params, "frame"), "id");
	struct fault fault;

	if (!loading->is_under_way || loading->is_done ||
	    !text_equal(session, errand->tab->session))
		return;

	if (text_equal(method, "Inspector.targetCrashed") &&
	    obstacle_check(errand->tab, &fault) < 0)
		errand_fail_with(errand, &fault);
	else if (text_after(method, "Network."))
		on_network_event(errand, method, params);
	else if (text_equal(method, "Page.javascriptDialogClosed") && !loading->arrived)
		errand_stop_pause(errand);
	else if (text_after(method, "Page.javascriptDialog") ||
		 (text_equal(frame, errand->tab->page_id) &&
		  on_frame_event(loading, method, params)))
		reconsider(errand);
}

/* Only Page.navigate answers as late as that, and names a frame. */
static void on_answered(struct errand *errand, const json_t *result, const char *error)
{
	struct loading *loading = errand->state;
	const char *failure = field_text(result, "errorText");

	if (!result) {
		end(errand, NULL, error);
		return;
	}
	if (!field_exists(result, "frameId"))
		return;

	/* A download, an empty answer or a jump within the page leaves the old document there. */
	if (!field_text(result, "loaderId") || text_equal(failure, ABORTED))
		loading->in_progress = false;
	else if (failure && !loading->status)
		snprintf(loading->error, sizeof(loading->error), "%s", failure);
	loading->is_download = field_is_true(result, "isDownload");
	loading->arrived = true;
	reconsider(errand);
}

void loading_start(struct errand *errand, const char *method, json_t *params)
{
	struct loading *loading = errand->state;
	const char *session = errand->tab->session;

	errand_drop_work(errand);
	loading->is_under_way = loading->in_progress = true;
	errand_ask(errand, session, "Page.setLifecycleEventsEnabled",
		   json_pack("{sb}", "enabled", true), NULL);
	errand_ask(errand, session, method, params, on_answered);
}
