#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/forward.h"
#include "manager/settling.h"
#include "manager/step.h"

#define ACTIONS_MAX 100

#define TIMEOUT_PARAM(text)                                                       \
	{                                                                         \
		"timeout_ms", PARAM_INTEGER, text, .fallback = "5000",            \
						   .max = SETTLING_TIMEOUT_MAX_MS \
	}

const struct param method_rect = {
	.type = PARAM_LIST,
	.min = 4,
	.max = 4,
	.inner = PARAM_OF(.type = PARAM_INTEGER),
};

static const struct param action[] = {
	{ "method", PARAM_TEXT,
	  "A method of mouse, keyboard, clipboard, window or browser, or `wait`.",
	  .required = true },
	{ "params", PARAM_MAP, "Its parameters. `wait` takes `ms`.", .fallback = "{}",
	  .inner = PARAM_OF(.type = PARAM_ANY) },
	{ 0 },
};

static const struct param step_params[] = {
	{ "actions", PARAM_LIST, "All are checked before the first one runs.", .fallback = "[]",
	  .max = ACTIONS_MAX, .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = action) },
	TIMEOUT_PARAM("How long to wait for the screen, after the last action."),
	{ "expect_change", PARAM_BOOLEAN, "Whether it settles only once something has changed.",
	  .fallback = "false" },
	{ "shot", PARAM_OBJECT, "The options of `screen.shot`, or false for no picture.",
	  .fallback = "{}", .may_be_false = true, .inner = method_shot_params },
	{ 0 },
};

static const struct param failure[] = {
	{ "index", PARAM_INTEGER, "Of the action, from 0.", .required = true },
	{ "kind", PARAM_TEXT, "As in an error.", .required = true },
	{ "message", PARAM_TEXT, "As in an error.", .required = true },
	{ 0 },
};

static const struct param step_results[] = {
	{ "results", PARAM_LIST, "Of each action that succeeded.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_ANY) },
	{ "failed", PARAM_OBJECT, "Only if an action failed. Those after it did not run.",
	  .inner = failure },
	{ "settled", PARAM_BOOLEAN, "False if the time ran out.", .required = true },
	{ "changed", PARAM_LIST, "Rectangles around what changed, in screen pixels.",
	  .required = true, .inner = &method_rect },
	METHOD_BLOCKED_PARAM,
	{ "url", PARAM_TEXT, "Of the tab in front.", .required = true, .may_be_null = true },
	{ "title", PARAM_TEXT, "Of the tab in front.", .required = true, .may_be_null = true },
	{ "data", PARAM_BYTES, .doc = "The image, unless `shot` is false." },
	{ "format", PARAM_TEXT, .doc = "The image's format." },
	{ "width", PARAM_INTEGER, .doc = "Of the image, in pixels." },
	{ "height", PARAM_INTEGER, .doc = "Of the image, in pixels." },
	{ 0 },
};

static const struct param wait_params[] = {
	{ "until", PARAM_TEXT, "`changed` is any change after this call.",
	  .fallback = "\"settled\"", .choices = PARAM_CHOICES("settled", "changed") },
	METHOD_REGION_PARAM("The part to watch, as `[x, y, width, height]`. Without it, all."),
	TIMEOUT_PARAM("How long to wait."),
	{ 0 },
};

static const struct param wait_results[] = {
	{ "reached", PARAM_BOOLEAN, "False if the time ran out.", .required = true },
	{ 0 },
};

struct waiting {
	struct call *call;
	struct settling settling;
};

static void on_waited(void *context, const struct fault *fault)
{
	AUTO_FREE struct waiting *waiting = context;

	settling_finish(&waiting->settling);
	if (fault)
		forward_fail(waiting->call, fault);
	else
		call_reply(waiting->call, json_pack("{sb}", "reached", waiting->settling.reached));
}

static void on_looking(void *context, const struct fault *start_fault)
{
	struct waiting *waiting = context;
	const json_t *params = waiting->call->params;
	bool change = text_equal(field_text(params, "until"), "changed");
	struct fault fault;

	waiting->settling.on_done = on_waited;
	if (start_fault || settling_wait(&waiting->settling, change, !change,
					 (uint64_t)field_integer(params, "timeout_ms"), &fault) < 0)
		on_waited(waiting, start_fault ?: &fault);
}

static void wait_run(struct call *call)
{
	struct waiting *waiting = must_alloc(sizeof(*waiting));
	json_t *params = json_pack("{sO*}", "region", json_object_get(call->params, "region"));
	struct fault fault;

	waiting->call = call;
	waiting->settling = (struct settling){
		.session = call->session,
		.on_done = on_looking,
		.context = waiting,
	};
	if (settling_start(&waiting->settling, params, &fault) < 0)
		on_waited(waiting, &fault);
}

const struct method methods_step[] = {
	{
		.name = "step",
		.doc = "Act, wait for the screen to settle, and take a screenshot.",
		.ticket_roles = ROLE_AGENT | ROLE_CONTROL,
		.scope = SCOPE_SCREEN,
		.is_input = true,
		.only_looks = true,
		.params = step_params,
		.results = step_results,
		.prepare = step_prepare,
		.run = step_run,
	},
	{
		.name = "screen.wait",
		.doc = "Wait until the screen has settled, or until it changes.",
		.ticket_roles = ROLES_ALL,
		.scope = SCOPE_SCREEN,
		.params = wait_params,
		.results = wait_results,
		.run = wait_run,
	},
	{ 0 },
};
