#include "manager/settling.h"

#include "common/field.h"
#include "common/own.h"
#include "manager/method.h"

/* Even with no time left, the page worker gets enough to name the page. */
#define PAGE_TIME_MIN_MS 20
#define PAGE_GRACE_MS 2000

static const struct param lookout_results[] = {
	{ "reached", PARAM_BOOLEAN, "", .required = true },
	{ "changed", PARAM_LIST, "", .required = true, .max = 64, .inner = &method_rect },
	{ 0 },
};

static const struct param page_results[] = {
	{ "reached", PARAM_BOOLEAN, "", .required = true },
	{ "url", PARAM_TEXT, "", .max = 32 * KIB },
	{ "title", PARAM_TEXT, "", .max = 4 * KIB },
	{ 0 },
};

static int ask_page(struct settling *settling, struct fault *fault);

static uint64_t time_left_ms(const struct settling *settling)
{
	uint64_t elapsed_ms = session_now_ms(settling->session) - settling->began_ms;

	return elapsed_ms < settling->timeout_ms ? settling->timeout_ms - elapsed_ms : 0;
}

/* Keeps what a worker has seen. Returns its `reached`, which is false for a malformed answer. */
static bool take_answer(struct settling *settling, const struct param *results, json_t *result)
{
	AUTO_JSON json_t *checked = NULL;
	struct fault ignored;

	if (param_check(results, result, &checked, &ignored) < 0)
		return false;
	json_object_update(settling->seen, checked);
	json_object_del(settling->seen, "reached");
	return field_is_true(checked, "reached");
}

static void on_display_answer(struct peer_answer *answer, void *context)
{
	struct settling *settling = context;
	bool reached = answer->result && take_answer(settling, lookout_results, answer->result);
	bool was_for_change = settling->needs_change;
	struct fault fault;

	settling->needs_change = false;
	settling->reached &= reached;
	if (was_for_change && !reached)
		settling->timeout_ms = 0;

	bool again = was_for_change ? settling->needs_quiet
				    : !settling->reached && time_left_ms(settling) > 0;
	if (answer->fault || !again)
		settling->on_done(settling->context, answer->fault);
	else if (ask_page(settling, &fault) < 0)
		settling->on_done(settling->context, &fault);
}

static int ask_display(struct settling *settling, struct fault *fault)
{
	const struct peer_request request = {
		.method = "lookout.wait",
		.params = json_pack(
			"{sI ss sI sI}", "lookout", settling->lookout, "until",
			settling->needs_change ? "changed" : "settled", "elapsed_ms",
			(json_int_t)(session_now_ms(settling->session) - settling->began_ms),
			"timeout_ms", (json_int_t)settling->timeout_ms),
		.on_answer = on_display_answer,
		.context = settling,
		.timeout_ms = time_left_ms(settling) + WORKER_TIMEOUT_MS,
	};

	return session_ask(settling->session, WORKER_DISPLAY, &request, fault);
}

/* A page worker that has died has taken the browser with it, and both are coming back. */
static void on_page_answer(struct peer_answer *answer, void *context)
{
	struct settling *settling = context;
	bool loaded = answer->result && take_answer(settling, page_results, answer->result);
	struct fault fault;

	settling->reached = loaded && settling->timeout_ms > 0;
	if (ask_display(settling, &fault) < 0)
		settling->on_done(settling->context, &fault);
}

static int ask_page(struct settling *settling, struct fault *fault)
{
	uint64_t left_ms = time_left_ms(settling);
	uint64_t timeout_ms = left_ms > PAGE_TIME_MIN_MS ? left_ms : PAGE_TIME_MIN_MS;
	const struct peer_request request = {
		.method = "page.await",
		.params = json_pack("{ss sI}", "until", "loaded", "timeout_ms",
				    (json_int_t)timeout_ms),
		.on_answer = on_page_answer,
		.context = settling,
		.timeout_ms = timeout_ms + PAGE_GRACE_MS,
	};

	return session_ask(settling->session, WORKER_PAGE, &request, fault);
}

int settling_wait(struct settling *settling, bool change, bool quiet, uint64_t timeout_ms,
		  struct fault *fault)
{
	settling->needs_change = change;
	settling->needs_quiet = quiet;
	settling->began_ms = session_now_ms(settling->session);
	settling->timeout_ms = timeout_ms;
	settling->reached = true;
	return change ? ask_display(settling, fault) : ask_page(settling, fault);
}

static void on_started(struct peer_answer *answer, void *context)
{
	struct settling *settling = context;

	settling->on_done(settling->context, answer->fault);
}

int settling_start(struct settling *settling, json_t *params, struct fault *fault)
{
	static json_int_t last_lookout;
	const struct peer_request request = {
		.method = "lookout.start",
		.params = params,
		.on_answer = on_started,
		.context = settling,
		.timeout_ms = WORKER_TIMEOUT_MS,
	};

	settling->lookout = ++last_lookout;
	settling->seen = json_pack("{s[] sn sn}", "changed", "url", "title");
	json_object_set_new(params, "lookout", json_integer(settling->lookout));
	return session_ask(settling->session, WORKER_DISPLAY, &request, fault);
}

void settling_finish(struct settling *settling)
{
	const struct peer_request request = {
		.method = "lookout.end",
		.params = json_pack("{sI}", "lookout", settling->lookout),
	};
	struct fault ignored; /* A display that cannot be reached has no lookouts. */

	(void)session_ask(settling->session, WORKER_DISPLAY, &request, &ignored);
	json_decref(take_ptr(&settling->seen));
}
