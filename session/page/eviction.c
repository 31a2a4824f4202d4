#include "session/page/eviction.h"

#include "common/own.h"

/* How long the page gets to answer before the next, harder measure. */
#define PATIENCE_MS 1000

/* A timer may start the loop or the dialog over, so a page that gave trouble is asked twice. */
#define SECOND_LOOK_MS 100

#define POLL_MS 10

enum measure {
	MEASURE_NONE,
	MEASURE_END_SCRIPT,
	MEASURE_END_RENDERER,
};

struct eviction {
	struct tab *tab;
	bool may_kill;
	loop_fn *on_done;
	void *context;

	enum measure measure; /* The hardest so far. */
	bool needs_second_look;
	json_int_t probe; /* 0 unless its answer is awaited. */
	struct timer *timer;
};

static void on_probed(const json_t *result, const char *error, void *context)
{
	struct eviction *eviction = context;

	(void)result;
	(void)error;
	eviction->probe = 0;
	timer_stop(eviction->timer);
	if (!eviction->needs_second_look) {
		eviction->on_done(eviction->context);
		return;
	}
	eviction->needs_second_look = false;
	timer_start(eviction->timer, SECOND_LOOK_MS);
}

static void probe(struct eviction *eviction)
{
	const struct tab *tab = eviction->tab;

	if (tab->navigating)
		tabs_tell(tab->session, "Page.stopLoading", NULL);
	if (tab->dialog)
		tabs_tell(tab->session, "Page.handleJavaScriptDialog",
			  json_pack("{sb}", "accept", false));
	cdp_cancel(tabs_cdp(), eviction->probe);
	eviction->probe =
		cdp_call(tabs_cdp(), &(struct cdp_request){ tab->session, "Runtime.evaluate",
							    json_pack("{ss}", "expression", "0"),
							    on_probed, eviction });
	timer_start(eviction->timer, PATIENCE_MS);
}

/* Chromium 156 does not terminate a loop around alert(), which seldom checks for interrupts. */
static void on_timer(void *context)
{
	struct eviction *eviction = context;
	struct tab *tab = eviction->tab;
	bool is_silent = eviction->probe != 0;

	if (tab->crashed ||
	    (is_silent && eviction->measure != MEASURE_NONE && !eviction->may_kill)) {
		cdp_cancel(tabs_cdp(), eviction->probe);
		eviction->on_done(eviction->context);
	} else if (eviction->measure == MEASURE_END_RENDERER) {
		timer_start(eviction->timer, POLL_MS);
	} else if (!is_silent) {
		probe(eviction);
	} else if (eviction->measure == MEASURE_NONE) {
		eviction->measure = MEASURE_END_SCRIPT;
		eviction->needs_second_look = true;
		tabs_tell(tab->session, "Runtime.terminateExecution", NULL);
		probe(eviction);
	} else {
		eviction->measure = MEASURE_END_RENDERER;
		tab->is_doomed = true;
		cdp_cancel(tabs_cdp(), eviction->probe);
		tabs_tell(tab->session, "Page.crash", NULL);
		timer_start(eviction->timer, POLL_MS);
	}
}

struct eviction *eviction_start(struct tab *tab, bool may_kill, loop_fn *on_done, void *context)
{
	struct eviction *eviction = must_alloc(sizeof(*eviction));

	*eviction = (struct eviction){
		.tab = tab,
		.may_kill = may_kill,
		.on_done = on_done,
		.context = context,
		.needs_second_look = tab->dialog != NULL,
		.timer = timer_new(on_timer, eviction),
	};
	timer_start(eviction->timer, 0);
	return eviction;
}

void eviction_free(struct eviction *eviction)
{
	if (!eviction)
		return;
	cdp_cancel(tabs_cdp(), eviction->probe);
	timer_free(eviction->timer);
	free(eviction);
}
