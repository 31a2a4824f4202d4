#include "session/page/survey.h"

#include "common/field.h"
#include "common/own.h"
#include "session/page/revive.h"
#include "session/page/tabs.h"

/* A page that takes longer is passed over. */
#define ANSWER_WAIT_MS 250

struct survey {
	loop_fn *on_done;
	void *context;
	json_int_t step; /* The one call whose answer is awaited. */
	struct timer *patience;
	json_t *candidates; /* The ids of tabs. The first is being asked. */
};

static void ask_next(struct survey *survey);

static struct tab *candidate(const struct survey *survey)
{
	return tabs_find(json_string_value(json_array_get(survey->candidates, 0)));
}

/* Takes params. */
static void take_step(struct survey *survey, const char *session, const char *method,
		      json_t *params, cdp_answer_fn *on_answer)
{
	survey->step = cdp_call(
		tabs_cdp(), &(struct cdp_request){ session, method, params, on_answer, survey });
}

static void pass_over(void *context)
{
	struct survey *survey = context;

	cdp_cancel(tabs_cdp(), survey->step);
	json_array_remove(survey->candidates, 0);
	ask_next(survey);
}

static void on_patience_over(void *survey)
{
	if (candidate(survey))
		tabs_mark_stuck(candidate(survey));
	pass_over(survey);
}

static void on_focus_known(const json_t *result, const char *error, void *context)
{
	struct survey *survey = context;
	struct tab *tab = candidate(survey);

	(void)error;
	if (tab && field_is_true(json_object_get(result, "result"), "value")) {
		tabs_bring_forward(tab);
		json_array_clear(survey->candidates);
	}
	pass_over(survey);
}

static void on_world(const json_t *result, const char *error, void *context)
{
	const struct tab *tab = candidate(context);

	(void)error;
	if (result && tab && tab->session)
		take_step(context, tab->session, "Runtime.evaluate",
			  json_pack("{ss sI}", "expression", "document.hasFocus()", "contextId",
				    field_integer(result, "executionContextId")),
			  on_focus_known);
	else
		pass_over(context);
}

static bool can_answer(const struct tab *tab)
{
	return tab && tabs_can_answer(tab);
}

static void ask_next(struct survey *survey)
{
	while (json_array_size(survey->candidates) > 0 && !can_answer(candidate(survey)))
		json_array_remove(survey->candidates, 0);

	const struct tab *tab = candidate(survey);
	if (!tab) {
		timer_stop(survey->patience);
		survey->on_done(survey->context);
		return;
	}
	timer_start(survey->patience, ANSWER_WAIT_MS);
	take_step(survey, tab->session, "Page.createIsolatedWorld", tabs_world_params(tab),
		  on_world);
}

static void on_list(const json_t *result, const char *error, void *context)
{
	struct survey *survey = context;

	(void)error;
	tabs_note_list(result);
	revive_note_tabs(result);

	const struct tab *active = tabs_active();
	for (const struct tab *tab = NULL; (tab = tabs_next(tab));)
		if (tab->is_shown && tab != active)
			json_array_insert_new(survey->candidates, 0, json_string(tab->id));
	if (json_array_size(survey->candidates) > 0)
		json_array_insert_new(survey->candidates, 0, json_string(active->id));
	ask_next(survey);
}

struct survey *survey_start(loop_fn *on_done, void *context)
{
	struct survey *survey = must_alloc(sizeof(*survey));

	survey->on_done = on_done;
	survey->context = context;
	survey->patience = timer_new(on_patience_over, survey);
	survey->candidates = json_array();
	take_step(survey, NULL, "Target.getTargets", tabs_list_params(), on_list);
	return survey;
}

void survey_free(struct survey *survey)
{
	if (!survey)
		return;
	if (tabs_cdp())
		cdp_cancel(tabs_cdp(), survey->step);
	timer_free(survey->patience);
	json_decref(survey->candidates);
	free(survey);
}
