#include <sys/param.h>

#include "common/field.h"
#include "common/own.h"
#include "manager/forward.h"

/* For the windows to draw themselves after a resize. A page may never come to rest. */
#define REDRAW_TIMEOUT_MIN_MS 2000
#define REDRAW_PIXELS_PER_MS 1000

const struct param method_shot_params[] = {
	METHOD_SHOT_PARAMS,
	{ "enlarge", PARAM_BOOLEAN,
	  "Whether to enlarge `region` to `fit`, up to the screen's size.", .fallback = "false" },
	{ 0 },
};
static const struct param shot_results[] = { METHOD_SHOT_RESULTS, { 0 } };

static const struct param resize_params[] = {
	{ "width", PARAM_INTEGER, "In pixels.", .required = true, .min = SCREEN_WIDTH_MIN,
	  .max = SCREEN_WIDTH_MAX },
	{ "height", PARAM_INTEGER, "In pixels.", .required = true, .min = SCREEN_HEIGHT_MIN,
	  .max = SCREEN_HEIGHT_MAX },
	{ 0 },
};

/* Passes the new size on to a worker. */
static void resize_ask(struct call *call, enum worker worker, const char *method,
		       peer_answer_fn *on_answer)
{
	const struct peer_request request = {
		.method = method,
		.params = json_incref(call->params),
		.on_answer = on_answer,
		.context = call,
		.timeout_ms = WORKER_TIMEOUT_MS,
	};
	struct fault fault;

	if (session_ask(call->session, worker, &request, &fault) < 0)
		forward_fail(call, &fault);
}

static void on_redrawn(void *call, json_t *result, const uint8_t *data, size_t size,
		       const struct fault *fault)
{
	(void)result;
	(void)data;
	(void)size;

	/* The screen has its new size, even if there is no room to wait for the windows. */
	if (fault && fault->kind != FAULT_CAPACITY)
		call_fail(call, fault);
	else
		call_reply(call, NULL);
}

static void await_redraw(struct call *call, call_done_fn *on_done)
{
	json_int_t pixels =
		field_integer(call->params, "width") * field_integer(call->params, "height");
	AUTO_JSON json_t *params = json_pack(
		"{sI}", "timeout_ms", MAX(REDRAW_TIMEOUT_MIN_MS, pixels / REDRAW_PIXELS_PER_MS));
	struct fault unused;

	call_run_inner(call, method_find("screen.wait", &unused), params, on_done, call);
}

/*
 * jwm takes a maximized window through its unmaximized size, and Chromium tells a page of the
 * second size only once it has drawn the first. So the first rest may be the one in between.
 */
static void on_first_rest(void *call, json_t *result, const uint8_t *data, size_t size,
			  const struct fault *fault)
{
	if (!fault && field_is_true(result, "reached"))
		await_redraw(call, on_redrawn);
	else
		on_redrawn(call, result, data, size, fault);
}

static void on_size_recorded(struct peer_answer *answer, void *call)
{
	if (answer->fault)
		forward_fail(call, answer->fault);
	else
		await_redraw(call, on_first_rest);
}

static void on_resized(struct peer_answer *answer, void *context)
{
	struct call *call = context;

	if (answer->fault) {
		forward_fail(call, answer->fault);
		return;
	}
	json_object_update(call->session->record, call->params);
	resize_ask(call, WORKER_KEEPER, "keeper.amend", on_size_recorded);
}

static void resize_run(struct call *call)
{
	resize_ask(call, WORKER_GUEST, "screen.resize", on_resized);
}

const struct method methods_screen[] = {
	{
		.name = "screen.shot",
		.doc = "Take a screenshot.",
		.ticket_roles = ROLES_ALL | ROLE_PASS,
		.scope = SCOPE_SCREEN,
		.params = method_shot_params,
		.results = shot_results,
		.worker = WORKER_DISPLAY,
	},
	{
		.name = "screen.resize",
		.doc = "Change the size of the screen, and wait until the windows have followed.",
		.ticket_roles = ROLE_AGENT | ROLE_CONTROL,
		.scope = SCOPE_SCREEN,
		.is_input = true,
		.params = resize_params,
		.run = resize_run,
	},
	{ 0 },
};
