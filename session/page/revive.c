#include "session/page/revive.h"

#include <string.h>

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/daemon.h"
#include "session/guest/outbox.h"
#include "session/page/browser.h"
#include "session/page/memo.h"
#include "session/page/tabs.h"

#define RECORD_PATH DAEMON_DIRECTORY "/tabs.json"
#define RECORD_SIZE_MAX (8 * MIB)
#define RECORD_TABS_MAX 32

/* A page can change its address or its title without end. */
#define RECORD_INTERVAL_MS 20

/* After so many short lives in a row the tabs are taken to be the cause, and stay closed. */
#define SHORT_LIVES_MAX 3
#define SHORT_LIFE_MS 10000

static struct {
	struct cdp *cdp;
	bool is_restart;
	bool wants_tabs;
	bool is_leaving;    /* On purpose. The record stays as it is. */
	bool tabs_are_open; /* Until then the record is that of the last browser. */
	uint64_t started_ms;
	unsigned int short_lives;

	json_t *record; /* As last written: a list of {url, index, active}, from left to right. */
	bool recording;
	bool stale;
	struct timer *pause;
} revive;

/* Takes params. */
static void call(const char *method, json_t *params, cdp_answer_fn *on_answer)
{
	cdp_call(revive.cdp, &(struct cdp_request){ NULL, method, params, on_answer, NULL });
}

static void add_in_order(json_t *record, const json_t *target)
{
	json_int_t index = field_integer(json_object_get(target, "embedderData"), "tabStripIndex");
	const char *url = field_text(target, "url");
	size_t place = json_array_size(record);

	if (!url || !*url || place == RECORD_TABS_MAX)
		return;
	while (place > 0 && field_integer(json_array_get(record, place - 1), "index") > index)
		place--;
	json_array_insert_new(record, place,
			      json_pack("{ss sI sb}", "url", url, "index", index, "active",
					tabs_is_shown(target)));
}

void revive_note_tabs(const json_t *result)
{
	AUTO_JSON json_t *record = json_array();
	const json_t *target;
	size_t i;

	if (!revive_is_done())
		return;
	json_array_foreach(json_object_get(result, "targetInfos"), i, target)
		add_in_order(record, target);

	/* A browser that has lost its X server closes its tabs on the way out. */
	if (json_array_size(record) > 0 && !json_equal(record, revive.record)) {
		(void)memo_write_json(RECORD_PATH, record);
		json_decref(revive.record);
		revive.record = take_ptr(&record);
	}
}

bool revive_is_done(void)
{
	return revive.tabs_are_open && !revive.is_leaving;
}

void revive_keep_tabs(void)
{
	revive.is_leaving = revive.cdp != NULL;
}

static void on_tabs_to_record(const json_t *result, const char *error, void *context)
{
	(void)error;
	(void)context;
	tabs_note_list(result);
	revive_note_tabs(result);
	timer_start(revive.pause, RECORD_INTERVAL_MS);
}

static void record_if_stale(void *context)
{
	(void)context;
	revive.recording = revive.stale;
	revive.stale = false;
	if (revive.recording)
		call("Target.getTargets", tabs_list_params(), on_tabs_to_record);
}

static void on_event(const char *session, const char *method, const json_t *params, void *context)
{
	(void)params;
	if (session || !revive.cdp || !text_after(method, "Target.target"))
		return;
	revive.stale = true;
	if (!revive.recording)
		record_if_stale(context);
}

/* Chromium answers in order, so by this answer it has opened the tabs. */
static void on_discovering(const json_t *result, const char *error, void *context)
{
	(void)result;
	(void)error;
	(void)context;
	revive.tabs_are_open = true;
	if (revive.is_restart)
		outbox_raise("restarted", json_pack("{ss}", "process", "browser"));
}

static void start_recording(void)
{
	call("Target.setDiscoverTargets",
	     json_pack("{sb s[{ss}{ss}]}", "discover", true, "filter", "type", "page", "type",
		       "tab"),
	     on_discovering);
}

static void on_blank_tab(const json_t *result, const char *error, void *context)
{
	AUTO_JSON json_t *record = memo_read_json(RECORD_PATH, RECORD_SIZE_MAX);
	const json_t *first = json_array_get(json_object_get(result, "targetInfos"), 0);
	struct tab *blank = tabs_find(field_text(first, "targetId"));
	size_t count = json_array_size(record);

	(void)error;
	(void)context;

	/* The tab that it starts with serves as well, and leaves the keyboard in the address bar.
	 */
	if (count == 1 && text_equal(field_text(json_array_get(record, 0), "url"), "about:blank"))
		count = 0;

	for (size_t i = 0; i < count && i < RECORD_TABS_MAX; i++) {
		const json_t *tab = json_array_get(record, i);

		call("Target.createTarget",
		     json_pack("{ss sb}", "url", field_text(tab, "url") ?: "about:blank",
			       "background", !field_is_true(tab, "active")),
		     NULL);
	}
	if (count > 0 && blank)
		tabs_close(blank);
	start_recording();
}

static void on_browser_ready(struct cdp *cdp, void *context)
{
	(void)context;
	revive.cdp = cdp;
	revive.started_ms = loop_now_ms();
	if (revive.wants_tabs && revive.short_lives <= SHORT_LIVES_MAX)
		call("Target.getTargets", tabs_list_params(), on_blank_tab);
	else
		start_recording();
}

static void on_browser_exit(const struct fault *fault, void *context)
{
	(void)fault;
	(void)context;
	revive.is_restart = true;
	if (!revive.cdp)
		return;

	/* Whoever has closed the window does not want its tabs back. */
	revive.wants_tabs = browser_has_crashed() || revive.is_leaving;
	if (revive.wants_tabs && !revive.is_leaving &&
	    loop_now_ms() - revive.started_ms < SHORT_LIFE_MS &&
	    revive.short_lives <= SHORT_LIVES_MAX)
		revive.short_lives++;
	else
		revive.short_lives = 0;

	revive.cdp = NULL;
	revive.tabs_are_open = revive.is_leaving = revive.recording = revive.stale = false;
	timer_stop(revive.pause);
}

void revive_start(bool has_predecessor)
{
	static struct browser_client client = {
		.on_ready = on_browser_ready,
		.on_event = on_event,
		.on_exit = on_browser_exit,
	};

	revive.is_restart = revive.wants_tabs = has_predecessor;
	revive.pause = timer_new(record_if_stale, NULL);
	browser_add_client(&client);
}
