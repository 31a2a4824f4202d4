#include "session/page/strip.h"

#include "common/own.h"
#include "session/page/browser.h"
#include "session/page/excerpt.h"
#include "session/page/loading.h"
#include "session/page/revive.h"

#define POLL_MS 10

/* For a tab's window to come to the front, and for its page to be drawn. */
#define SWITCH_POLLS_MAX 100
#define FRAME_WAIT_MS 2000

/* Of the list as JSON. Past the first, addresses and titles are cut short, and then tabs go. */
#define LIST_ROOMY_MAX (256 * KIB)
#define LIST_MAX (768 * KIB)

json_t *strip_describe(void)
{
	json_t *list = json_array();
	size_t size = 0;

	for (const struct tab *tab = NULL; (tab = tabs_next(tab)) && size < LIST_MAX;) {
		json_t *entry = tabs_describe(tab);

		if (size > LIST_ROOMY_MAX)
			json_object_update_new(
				entry,
				json_pack("{so so}", "url",
					  excerpt_of(entry, "url", EXCERPT_WORD_MAX), "title",
					  excerpt_of(entry, "title", EXCERPT_WORD_MAX)));
		json_object_set_new(entry, "active", json_boolean(tab == tabs_active()));
		if (tab->dialog)
			json_object_set(entry, "dialog", tab->dialog);
		size += json_dumpb(entry, NULL, 0, JSON_COMPACT);
		json_array_append_new(list, entry);
	}
	return list;
}

static void list_run(struct errand *errand)
{
	errand_reply(errand, json_pack("{so}", "tabs", strip_describe()));
}

void strip_list(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = { .run = list_run, .needs_no_tab = true };

	(void)context;
	errand_start(&kind, call);
}

static void on_drawn(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	(void)error;
	list_run(errand);
}

/* So that a screenshot that follows shows the tab that is now active. */
static void list_once_drawn(struct errand *errand)
{
	const struct tab *tab = errand->tab;

	if (!tab || !tabs_can_answer(tab)) {
		list_run(errand);
		return;
	}
	loading_await_frame(errand, on_drawn);
	errand_pause(errand, FRAME_WAIT_MS, on_drawn);
}

static void await_front(struct errand *errand, const json_t *result, const char *error);

/* Another window keeps the keyboard until the window manager has acted. */
static void check_front(struct errand *errand, const json_t *result, const char *error)
{
	unsigned int *polls = errand->state;

	(void)result;
	(void)error;
	if (errand->tab == tabs_active() || ++*polls == SWITCH_POLLS_MAX)
		list_once_drawn(errand);
	else
		errand_pause(errand, POLL_MS, await_front);
}

static void await_front(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	(void)error;
	tabs_bring_forward(errand->tab);
	errand_survey(errand, check_front);
}

static void switch_run(struct errand *errand)
{
	errand_ask(errand, errand->tab->session, "Page.bringToFront", NULL, NULL);
	errand_ask(errand, NULL, "Target.activateTarget",
		   json_pack("{ss}", "targetId", errand->tab->page_id), await_front);
}

void strip_switch(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = {
		.run = switch_run,
		.state_size = sizeof(unsigned int),
		.works_on_dead_page = true,
	};

	(void)context;
	errand_start(&kind, call);
}

struct closing {
	char *id;
};

static void await_closed(struct errand *errand, const json_t *result, const char *error);

static void check_closed(struct errand *errand, const json_t *result, const char *error)
{
	const struct closing *closing = errand->state;

	(void)result;
	(void)error;
	if (tabs_find(closing->id) || !tabs_active()) {
		errand_pause(errand, POLL_MS, await_closed);
		return;
	}
	errand->tab = tabs_active();
	list_once_drawn(errand);
}

static void await_closed(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	(void)error;
	errand_survey(errand, check_closed);
}

/* Chromium exits with its last tab, so a blank one takes that one's place. */
static void close_run(struct errand *errand)
{
	struct closing *closing = errand->state;

	if (tabs_count() == 1)
		errand_ask(errand, NULL, "Target.createTarget",
			   json_pack("{ss}", "url", "about:blank"), NULL);
	closing->id = must_strdup(errand->tab->id);
	tabs_close(take_ptr(&errand->tab));
	await_closed(errand, NULL, NULL);
}

static void close_finish(struct errand *errand)
{
	free(((struct closing *)errand->state)->id);
}

void strip_close(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = {
		.run = close_run,
		.state_size = sizeof(struct closing),
		.finish = close_finish,
		.works_on_dead_page = true,
	};

	(void)context;
	errand_start(&kind, call);
}

void strip_restart(struct peer_call *call, void *context)
{
	revive_keep_tabs();
	browser_close();
	strip_list(call, context);
}
