#include "session/page/errand.h"

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/browser.h"
#include "session/page/obstacle.h"
#include "session/page/pulse.h"
#include "session/page/revive.h"
#include "session/page/survey.h"

/* While the browser is getting its tabs back, or we are not attached to the page yet. */
#define RETRY_MS 10

/* After on_deadline. The manager waits longer than this. */
#define OVERTIME_MS 5000

struct question {
	LIST_ENTRY(question) link;
	struct mission *mission;
	json_int_t id;
	errand_step_fn *on_answer;
};

/* An errand, with what its steps do not see. */
struct mission {
	struct errand errand; /* First. */
	LIST_ENTRY(mission) link;
	const struct errand_kind *kind;
	struct browser_client client;
	bool has_browser; /* One has become ready, and not exited since. */
	bool is_running;

	LIST_HEAD(, question) questions;
	struct survey *survey;
	errand_step_fn *after_survey;
	struct timer *pause;
	errand_step_fn *after_pause;
	const char *expression;
	errand_step_fn *after_evaluation;

	uint64_t timeout_ms;
	struct timer *deadline;
	bool is_overdue;
	struct pulse *pulse;
};

static LIST_HEAD(, mission) missions;

static struct mission *mission_of(struct errand *errand)
{
	return (struct mission *)errand;
}

static void drop_questions(struct mission *mission)
{
	for (struct question *question = LIST_FIRST(&mission->questions), *next; question;
	     question = next) {
		next = LIST_NEXT(question, link);
		if (tabs_cdp())
			cdp_cancel(tabs_cdp(), question->id);
		LIST_REMOVE(question, link);
		free(question);
	}
}

void errand_drop_work(struct errand *errand)
{
	struct mission *mission = mission_of(errand);

	drop_questions(mission);
	survey_free(take_ptr(&mission->survey));
	timer_stop(mission->pause);
}

static void drop_work(struct mission *mission)
{
	errand_drop_work(&mission->errand);
	pulse_free(take_ptr(&mission->pulse));
}

static void mission_free(struct mission *mission)
{
	if (mission->is_running && mission->kind->finish)
		mission->kind->finish(&mission->errand);
	drop_work(mission);
	browser_remove_client(&mission->client);
	LIST_REMOVE(mission, link);
	timer_free(mission->pause);
	timer_free(mission->deadline);
	free(mission->errand.state);
	free(mission);
}

void errand_reply_data(struct errand *errand, json_t *result, const void *data, size_t size)
{
	peer_reply_data(take_ptr(&errand->call), result, data, size);
	mission_free(mission_of(errand));
}

void errand_reply(struct errand *errand, json_t *result)
{
	errand_reply_data(errand, result, NULL, 0);
}

void errand_fail_with(struct errand *errand, const struct fault *fault)
{
	peer_fail_with(take_ptr(&errand->call), fault);
	mission_free(mission_of(errand));
}

void errand_fail(struct errand *errand, enum fault_kind kind, const char *format, ...)
{
	struct fault fault;
	va_list arguments;

	va_start(arguments, format);
	fault_vformat(&fault, kind, format, arguments);
	va_end(arguments);
	errand_fail_with(errand, &fault);
}

static void on_answered(const json_t *result, const char *error, void *context)
{
	AUTO_FREE struct question *question = context;

	LIST_REMOVE(question, link);
	question->on_answer(&question->mission->errand, result, error);
}

void errand_ask(struct errand *errand, const char *session, const char *method, json_t *params,
		errand_step_fn *on_answer)
{
	if (!tabs_cdp()) {
		json_decref(params);
		return;
	}
	if (!on_answer) {
		tabs_tell(session, method, params);
		return;
	}

	struct question *question = must_alloc(sizeof(*question));
	question->mission = mission_of(errand);
	question->on_answer = on_answer;
	question->id = cdp_call(tabs_cdp(), &(struct cdp_request){ session, method, params,
								   on_answered, question });
	LIST_INSERT_HEAD(&question->mission->questions, question, link);
}

static void on_world(struct errand *errand, const json_t *result, const char *error)
{
	const struct mission *mission = mission_of(errand);

	if (error)
		mission->after_evaluation(errand, NULL, error);
	else
		errand_ask(errand, errand->tab->session, "Runtime.evaluate",
			   json_pack("{ss sI sb}", "expression", mission->expression, "contextId",
				     field_integer(result, "executionContextId"), "returnByValue",
				     true),
			   mission->after_evaluation);
}

void errand_evaluate(struct errand *errand, const char *expression, errand_step_fn *on_answer)
{
	mission_of(errand)->expression = expression;
	mission_of(errand)->after_evaluation = on_answer;
	errand_ask(errand, errand->tab->session, "Page.createIsolatedWorld",
		   tabs_world_params(errand->tab), on_world);
}

static void on_pause_over(void *context)
{
	struct mission *mission = context;

	mission->after_pause(&mission->errand, NULL, NULL);
}

void errand_pause(struct errand *errand, uint64_t delay_ms, errand_step_fn *step)
{
	mission_of(errand)->after_pause = step;
	timer_start(mission_of(errand)->pause, delay_ms);
}

void errand_stop_pause(struct errand *errand)
{
	timer_stop(mission_of(errand)->pause);
}

static void on_surveyed(void *context)
{
	struct mission *mission = context;

	survey_free(take_ptr(&mission->survey));
	mission->after_survey(&mission->errand, NULL, NULL);
}

void errand_survey(struct errand *errand, errand_step_fn *step)
{
	struct mission *mission = mission_of(errand);

	survey_free(mission->survey);
	mission->survey = survey_start(on_surveyed, mission);
	mission->after_survey = step;
}

static void fail_for_silence(void *context)
{
	struct errand *errand = context;
	struct fault fault;

	tabs_mark_stuck(errand->tab);
	obstacle_silence(errand->tab, &fault);
	errand_fail_with(errand, &fault);
}

static void on_deadline(void *context)
{
	struct mission *mission = context;
	struct errand *errand = &mission->errand;
	bool was_overdue = mission->is_overdue;

	mission->is_overdue = true;
	timer_start(mission->deadline, OVERTIME_MS);
	if (!mission->is_running || was_overdue)
		errand_fail(errand, FAULT_TIMEOUT,
			    "The browser did not answer within %llu ms; try again, or use "
			    "browser.restart.",
			    (unsigned long long)mission->timeout_ms);
	else if (pulse_is_awaited(mission->pulse) && errand->tab)
		fail_for_silence(errand);
	else if (!mission->kind->on_deadline || !mission->kind->on_deadline(errand))
		errand_fail(errand, FAULT_TIMEOUT,
			    "The browser did not finish within %llu ms; try again with a larger "
			    "\"timeout_ms\".",
			    (unsigned long long)mission->timeout_ms);
}

static void run(struct mission *mission, struct tab *tab)
{
	const struct errand_kind *kind = mission->kind;
	struct fault fault;

	if (tab && !kind->works_on_dead_page && obstacle_check(tab, &fault) < 0) {
		errand_fail_with(&mission->errand, &fault);
		return;
	}
	mission->errand.tab = tab;
	mission->is_running = true;

	/* The page answers in order, so this pulse does not wait for the errand's own work. */
	if (!kind->works_on_dead_page)
		mission->pulse = pulse_start(&(struct pulse_options){
			.tab = &mission->errand.tab,
			.timeout_ms = mission->timeout_ms,
			.asks_once = kind->is_heavy,
			.on_silence = fail_for_silence,
			.context = &mission->errand,
		});
	kind->run(&mission->errand);
}

static void look_for_tab(struct errand *errand, const json_t *result, const char *error);

static void choose_tab(struct errand *errand, const json_t *result, const char *error)
{
	struct mission *mission = mission_of(errand);
	const char *name = field_text(errand->call->params, "tab");
	struct tab *tab = name ? tabs_find_by_name(name) : tabs_active();
	struct fault fault;

	(void)result;
	(void)error;
	if (name && (!tab || tab->is_closing) && tabs_active()) {
		obstacle_unknown_tab(name, &fault);
		errand_fail_with(errand, &fault);
	} else if (!tab || !tab->session) {
		errand_pause(errand, RETRY_MS, look_for_tab);
	} else {
		run(mission, mission->kind->needs_no_tab ? NULL : tab);
	}
}

static void look_for_tab(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	(void)error;
	if (revive_is_done())
		errand_survey(errand, choose_tab);
	else
		errand_pause(errand, RETRY_MS, look_for_tab);
}

static void on_browser_ready(struct cdp *cdp, void *errand)
{
	(void)cdp;
	mission_of(errand)->has_browser = true;
	look_for_tab(errand, NULL, NULL);
}

static void on_browser_exit(const struct fault *cause, void *context)
{
	struct mission *mission = context;
	bool has_started = mission->has_browser;

	mission->has_browser = false;
	if (!has_started)
		errand_fail_with(&mission->errand, cause);
	else if (mission->is_running)
		errand_fail(&mission->errand, FAULT_PAGE_CRASHED,
			    "The browser has %s and is starting again; see browser.tabs, and then "
			    "repeat the call.",
			    browser_has_crashed() ? "crashed" : "been closed");
	else
		drop_work(mission);
}

static void on_event(const char *session, const char *method, const json_t *params, void *context)
{
	struct mission *mission = context;
	struct errand *errand = &mission->errand;
	const struct errand_kind *kind = mission->kind;
	bool is_ours = errand->tab && text_equal(session, errand->tab->session);
	bool is_dialog = is_ours && text_equal(method, "Page.javascriptDialogOpening");
	bool is_crash = is_ours && text_equal(method, "Inspector.targetCrashed");
	struct fault fault;

	if (!mission->is_running || (is_dialog && kind->on_dialog && kind->on_dialog(errand)))
		return;
	if ((is_dialog || is_crash) && !kind->works_on_dead_page &&
	    obstacle_check(errand->tab, &fault) < 0)
		errand_fail_with(errand, &fault);
	else if (kind->on_event)
		kind->on_event(errand, session, method, params);
}

static void on_tab_gone(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	(void)error;
	errand_fail(errand, FAULT_NOT_FOUND,
		    "The tab was closed meanwhile; browser.tabs lists the open ones.");
}

/* This is within a callback of the browser's, which may not remove another client. */
static void on_detach(struct tab *tab)
{
	struct mission *mission;

	LIST_FOREACH(mission, &missions, link) {
		static const struct errand_kind orphan = { 0 };

		if (mission->errand.tab != tab)
			continue;
		if (mission->kind->finish)
			mission->kind->finish(&mission->errand);
		drop_work(mission);
		mission->kind = &orphan;
		mission->errand.tab = NULL;
		errand_pause(&mission->errand, 0, on_tab_gone);
	}
}

void errand_start(const struct errand_kind *kind, struct peer_call *call)
{
	struct mission *mission = must_alloc(sizeof(*mission));

	*mission = (struct mission){
		.errand = { .call = call, .state = must_alloc(kind->state_size ?: 1) },
		.kind = kind,
		.client = { .on_ready = on_browser_ready,
			    .on_event = on_event,
			    .on_exit = on_browser_exit,
			    .context = mission },
		.pause = timer_new(on_pause_over, mission),
		.timeout_ms = (uint64_t)field_integer(call->params, "timeout_ms"),
		.deadline = timer_new(on_deadline, mission),
	};
	LIST_INSERT_HEAD(&missions, mission, link);
	timer_start(mission->deadline, mission->timeout_ms);
	browser_add_client(&mission->client);
}

void errand_init(void)
{
	static struct tabs_observer observer = { .on_detach = on_detach };

	tabs_observe(&observer);
}
