/*
 * We ask the page, and do not count load events. Chromium holds a call back while a navigation is
 * under way, and a page takes its input before our call. So one answer proves both.
 */
#include "session/page/await.h"

#include "common/embed.h"
#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/revive.h"
#include "session/page/tabs.h"

/* While a tab is between documents, or we are not attached to it yet. */
#define RETRY_MS 10

/* A page that has answered nothing for this long will not draw either. */
#define HUNG_MS 3000

EMBED(await_script, "session/page/loaded.js");

struct awaiting {
	LIST_ENTRY(awaiting) link;
	struct peer_call *call;
	bool for_load;
	struct timer *deadline;
	struct timer *retry;

	json_int_t step;  /* The one call whose answer is awaited. */
	char *tab_id;	  /* The tab that is being asked, or NULL. */
	json_t *answered; /* From the id of each tab that has, to whether it has the keyboard. */
};

static LIST_HEAD(, awaiting) awaitings;

static void cancel_step(struct awaiting *awaiting)
{
	if (tabs_cdp())
		cdp_cancel(tabs_cdp(), awaiting->step);
	awaiting->step = 0;
	free(take_ptr(&awaiting->tab_id));
}

static void finish(struct awaiting *awaiting, bool reached)
{
	const struct tab *active = tabs_active();
	json_t *result = active ? tabs_describe(active) : json_object();

	json_object_del(result, "tab");
	json_object_set_new(result, "reached", json_boolean(reached));
	peer_reply(awaiting->call, result);
	cancel_step(awaiting);
	LIST_REMOVE(awaiting, link);
	timer_free(awaiting->deadline);
	timer_free(awaiting->retry);
	json_decref(awaiting->answered);
	free(awaiting);
}

static void try_again(struct awaiting *awaiting, uint64_t delay_ms)
{
	cancel_step(awaiting);
	timer_start(awaiting->retry, delay_ms);
}

/* Takes params. Returns false if the tab has gone meanwhile. */
static bool ask_tab(struct awaiting *awaiting, const char *method, json_t *params,
		    cdp_answer_fn *on_answer)
{
	const struct tab *tab = tabs_find(awaiting->tab_id);

	if (!tab || !tab->session) {
		json_decref(params);
		return false;
	}
	awaiting->step = cdp_call(tabs_cdp(), &(struct cdp_request){ tab->session, method, params,
								     on_answer, awaiting });
	return true;
}

/* An error means that the document was replaced, and then the next one is asked. */
static void on_evaluated(const json_t *result, const char *error, void *context)
{
	struct awaiting *awaiting = context;
	bool has_focus = field_is_true(json_object_get(result, "result"), "value");
	struct tab *tab = tabs_find(awaiting->tab_id);
	const struct tab *active = tabs_active();

	(void)error;
	if (result)
		json_object_set_new(awaiting->answered, awaiting->tab_id, json_boolean(has_focus));
	if (tab && has_focus && !(active && field_is_true(awaiting->answered, active->id)))
		tabs_bring_forward(tab);
	try_again(awaiting, result ? 0 : RETRY_MS);
}

static void on_world(const json_t *result, const char *error, void *context)
{
	struct awaiting *awaiting = context;

	(void)error;
	if (!result ||
	    !ask_tab(awaiting, "Runtime.evaluate",
		     json_pack("{ss sI sb}", "expression", await_script, "contextId",
			       field_integer(result, "executionContextId"), "awaitPromise", true),
		     on_evaluated))
		try_again(awaiting, RETRY_MS);
}

static void ask(struct awaiting *awaiting, const char *id)
{
	const struct tab *tab = tabs_find(id);

	awaiting->tab_id = must_strdup(id);
	if (!tab || !tab->session)
		try_again(awaiting, RETRY_MS);
	else if (awaiting->for_load)
		ask_tab(awaiting, "Page.createIsolatedWorld", tabs_world_params(tab), on_world);
	else
		ask_tab(awaiting, "Runtime.evaluate", json_pack("{ss}", "expression", "0"),
			on_evaluated);
}

/* A page behind a dialog is stopped, and is as settled as it will get. */
static bool needs_no_asking(const struct awaiting *awaiting, const char *id)
{
	const struct tab *tab = tabs_find(id);

	return !id || field_exists(awaiting->answered, id) ||
	       (tab && (tab->dialog || tab->crashed)) ||
	       (tab && tab->stuck_call && !tab->navigating &&
		loop_now_ms() - tab->stuck_since_ms >= HUNG_MS) ||
	       (tab && !awaiting->for_load && (tab->navigating || tab->stuck_call));
}

/* Each window has a tab in front. The list is read again after each, as the answer may change it.
 */
static void on_tabs(const json_t *result, const char *error, void *context)
{
	struct awaiting *awaiting = context;
	const char *unasked = NULL;
	json_t *target;
	size_t i;

	(void)error;
	tabs_note_list(result);
	revive_note_tabs(result);
	json_array_foreach(json_object_get(result, "targetInfos"), i, target)
		if (tabs_is_shown(target) &&
		    !needs_no_asking(awaiting, field_text(target, "targetId")))
			unasked = field_text(target, "targetId");

	/* The active one is asked first, so that it stays so if several claim the keyboard. */
	if (tabs_active() && !needs_no_asking(awaiting, tabs_active()->id))
		unasked = tabs_active()->id;
	if (unasked && !tabs_is_printing())
		ask(awaiting, unasked);
	else
		finish(awaiting, true);
}

static void list_tabs(void *context)
{
	struct awaiting *awaiting = context;

	/* The browser is on its way back, and on_tabs_change tells of its first tab. */
	if (!tabs_cdp()) {
		if (!awaiting->for_load)
			finish(awaiting, true);
		return;
	}
	awaiting->step = cdp_call(tabs_cdp(),
				  &(struct cdp_request){ NULL, "Target.getTargets",
							 tabs_list_params(), on_tabs, awaiting });
}

static void on_tabs_change(void)
{
	struct awaiting *awaiting;

	LIST_FOREACH(awaiting, &awaitings, link)
		try_again(awaiting, 0);
}

static void on_deadline(void *context)
{
	struct awaiting *awaiting = context;
	struct tab *tab = tabs_find(awaiting->tab_id);

	/* Or a page that loops would slow every key and step, also in another window. */
	if (tab)
		tabs_mark_stuck(tab);
	finish(awaiting, false);
}

void await_page(struct peer_call *call, void *context)
{
	struct awaiting *awaiting = must_alloc(sizeof(*awaiting));

	(void)context;
	awaiting->call = call;
	awaiting->for_load = text_equal(field_text(call->params, "until"), "loaded");
	awaiting->answered = json_object();
	awaiting->deadline = timer_new(on_deadline, awaiting);
	awaiting->retry = timer_new(list_tabs, awaiting);
	LIST_INSERT_HEAD(&awaitings, awaiting, link);

	timer_start(awaiting->deadline, (uint64_t)field_integer(call->params, "timeout_ms"));
	list_tabs(awaiting);
}

void await_start(void)
{
	static struct tabs_observer observer = { .on_change = on_tabs_change };

	tabs_observe(&observer);
}
