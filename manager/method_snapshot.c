/* snapshot.create: the page worker brings the browser's files up to date, and the keeper saves
 * them. */
#include "common/field.h"
#include "common/own.h"
#include "common/store.h"
#include "manager/forward.h"

#define BROWSER_WAIT_MS 5000

/* The keeper has limits of its own, for three steps of each call that it has taken. */
#define KEEPER_WAIT_MS (WORKER_TIMEOUT_MS + SNAPSHOT_STEP_TIMEOUT_MS * 3 * SNAPSHOT_CALLS_MAX)

/* A pause holds up the page worker's answer and its timeout, so this may outlast the call. */
struct browser_wait {
	struct call *call; /* NULL once it has gone on. */
	struct timer *patience;
};

struct saving {
	struct call *call;
	bool has_browser_failed;
};

static const struct param create_params[] = {
	{ "name", PARAM_TEXT, "Letters, digits and `._:-`, with a letter or a digit first.",
	  .required = true, .min = 1, .max = STORE_NAME_MAX },
	{ "replace", PARAM_BOOLEAN, "Whether it may take the name of another snapshot.",
	  .fallback = "false" },
	{ 0 },
};

static const struct param create_results[] = {
	{ "name", PARAM_TEXT, "As `session.create` takes it.", .required = true },
	{ "size", PARAM_INTEGER, "Of the files that it saved, in bytes.", .required = true },
	{ "warning", PARAM_TEXT, .doc = "Only if the browser's latest state may be missing." },
	{ 0 },
};

static void on_saved(struct peer_answer *answer, void *context)
{
	AUTO_FREE struct saving *saving = context;
	struct call *call = saving->call;
	struct fault fault;
	json_t *result;

	session_set_saving(call->session, false);
	if (forward_check(call, answer, &result, &fault) < 0) {
		forward_fail(call, &fault);
		return;
	}
	if (saving->has_browser_failed)
		json_object_set_new(
			result, "warning",
			json_string("The browser did not write out its state, so its "
				    "latest cookies and local storage may be missing."));
	call_reply(call, result);
}

static void save(struct call *call, bool has_browser_failed)
{
	struct saving *saving = must_alloc(sizeof(*saving));
	const struct peer_request request = {
		.method = call->method->name,
		.params = json_incref(call->params),
		.on_answer = on_saved,
		.context = saving,
		.timeout_ms = KEEPER_WAIT_MS,
	};
	struct fault fault;

	*saving = (struct saving){ call, has_browser_failed };
	session_set_saving(call->session, true);
	if (session_ask(call->session, WORKER_KEEPER, &request, &fault) < 0)
		on_saved(&(struct peer_answer){ .fault = &fault, .fd = -1 }, saving);
}

static void on_browser_late(void *context)
{
	struct browser_wait *wait = context;

	save(take_ptr(&wait->call), true);
}

static void on_browser_answer(struct peer_answer *answer, void *context)
{
	AUTO_FREE struct browser_wait *wait = context;

	timer_free(wait->patience);
	if (wait->call)
		save(wait->call, answer->fault != NULL);
}

static void run(struct call *call)
{
	struct fault fault;

	if (call->session->is_paused || session_check_screen(call->session, &fault) < 0) {
		save(call, false);
		return;
	}

	struct browser_wait *wait = must_alloc(sizeof(*wait));
	const struct peer_request request = {
		.method = "page.save",
		.on_answer = on_browser_answer,
		.context = wait,
		.timeout_ms = BROWSER_WAIT_MS,
	};

	*wait = (struct browser_wait){ call, timer_new(on_browser_late, wait) };
	timer_start(wait->patience, BROWSER_WAIT_MS);
	if (session_ask(call->session, WORKER_PAGE, &request, &fault) < 0)
		on_browser_answer(&(struct peer_answer){ .fault = &fault, .fd = -1 }, wait);
}

static int prepare(struct call *call, struct fault *fault)
{
	return store_check_name("snapshot", field_text(call->params, "name"), fault);
}

const struct method methods_snapshot[] = {
	{
		.name = "snapshot.create",
		.doc = "Save the session's files and its browser's logins as "
		       "[a snapshot](snapshots.md). Processes and memory are not saved.",
		.scope = SCOPE_SESSION,
		.while_paused = true,
		.params = create_params,
		.results = create_results,
		.prepare = prepare,
		.run = run,
	},
	{ 0 },
};
