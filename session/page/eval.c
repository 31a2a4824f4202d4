#include "session/page/eval.h"

#include <string.h>

#include "common/embed.h"
#include "common/field.h"
#include "common/frame.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/errand.h"

/* The API's own nesting, in a step, leaves room for this much. */
#define VALUE_DEPTH_MAX 24
#define VALUE_COUNT_MAX 200000

/* At the deadline, a page that takes longer than this to answer is still running the script. */
#define BUSY_MS 300

EMBED(eval_script, "session/page/eval.js");

struct evaluation {
	char *group; /* Of the objects that Chromium holds for us. */
};

static void refuse_size(struct errand *errand)
{
	errand_fail(errand, FAULT_TOO_LARGE,
		    "The value is past the limit of %zu MiB of JSON or %d values; return a part of "
		    "it.",
		    EVAL_VALUE_MAX / MIB, VALUE_COUNT_MAX);
}

static void reply(struct errand *errand, const void *json, size_t size)
{
	if (size == 0 || size > EVAL_VALUE_MAX)
		refuse_size(errand);
	else
		errand_reply_data(errand, NULL, json, size);
}

static void report_thrown(struct errand *errand, const json_t *details)
{
	const json_t *thrown = json_object_get(details, "exception");
	const char *text = field_text(thrown, "description") ?: field_text(thrown, "value");

	errand_fail(errand, FAULT_INVALID_PARAMS, "The script threw: %.1500s",
		    text ?: field_text(thrown, "type") ?: "an exception");
}

/* Returns whether it has ended the errand. */
static bool report_failure(struct errand *errand, const json_t *result, const char *error)
{
	if (error && text_after(error, "The answer is larger"))
		refuse_size(errand);
	else if (error)
		errand_fail(errand, FAULT_NOT_FOUND,
			    "The script gave no value, perhaps since its page has gone: %.300s.",
			    error);
	else if (field_exists(result, "exceptionDetails"))
		report_thrown(errand, json_object_get(result, "exceptionDetails"));
	else
		return false;
	return true;
}

static void on_written(struct errand *errand, const json_t *result, const char *error)
{
	const json_t *json = json_object_get(json_object_get(result, "result"), "value");

	if (!report_failure(errand, result, error))
		reply(errand, json_string_value(json), json_string_length(json));
}

static void reply_primitive(struct errand *errand, const json_t *remote)
{
	json_t *value = json_object_get(remote, "value");
	const char *name =
		field_text(remote, "unserializableValue") ?: field_text(remote, "description");
	AUTO_JSON json_t *list = NULL;
	AUTO_BUFFER struct buffer json = { 0 };

	if (value)
		list = json_pack("[O]", value);
	else if (text_equal(name, "-0"))
		list = json_pack("[i]", 0);
	else if (name && text_equal(field_text(remote, "type"), "bigint"))
		list = json_pack("[s%]", name, strcspn(name, "n"));
	else
		list = json_pack("[s?]", name);

	if (frame_append_json(&json, list) < 0)
		refuse_size(errand);
	else
		reply(errand, json.data, json.size);
}

static void on_evaluated(struct errand *errand, const json_t *result, const char *error)
{
	const struct evaluation *evaluation = errand->state;
	const json_t *remote = json_object_get(result, "result");
	const char *id = field_text(remote, "objectId");

	if (report_failure(errand, result, error))
		return;
	if (!id || text_equal(field_text(remote, "type"), "symbol")) {
		reply_primitive(errand, remote);
		return;
	}

	/* Chromium wants an expression, and the file is a statement. */
	errand_ask(errand, errand->tab->session, "Runtime.callFunctionOn",
		   json_pack("{ss% ss s[{ss}{sI}{si}{si}] sb ss}", "functionDeclaration",
			     eval_script, (size_t)(strrchr(eval_script, ';') - eval_script),
			     "objectId", id, "arguments", "objectId", id, "value",
			     (json_int_t)EVAL_VALUE_MAX, "value", VALUE_COUNT_MAX, "value",
			     VALUE_DEPTH_MAX, "awaitPromise", true, "objectGroup",
			     evaluation->group),
		   on_written);
}

/* As in the console: `await` needs no function, and a `const` may be declared again. */
static void evaluate(struct errand *errand, bool in_parentheses)
{
	const struct evaluation *evaluation = errand->state;
	const char *expression = field_text(errand->call->params, "expression");

	errand_ask(errand, errand->tab->session, "Runtime.evaluate",
		   json_pack("{ss++ sb sb ss}", "expression", in_parentheses ? "(" : "", expression,
			     in_parentheses ? "\n)" : "", "replMode", true, "userGesture", true,
			     "objectGroup", evaluation->group),
		   on_evaluated);
}

static void on_tried_as_object(struct errand *errand, const json_t *result, const char *error)
{
	evaluate(errand, !error && !field_exists(result, "exceptionDetails"));
}

/* To JavaScript {a: 1} is a block, and whoever writes that means an object. */
static void run(struct errand *errand)
{
	static unsigned long long last_group;
	struct evaluation *evaluation = errand->state;
	const char *expression = field_text(errand->call->params, "expression") ?: "";

	evaluation->group = must_format("eval-%llu", ++last_group);
	if (expression[strspn(expression, " \t\r\n")] != '{') {
		evaluate(errand, false);
		return;
	}
	errand_ask(errand, errand->tab->session, "Runtime.evaluate",
		   json_pack("{ss++ sb}", "expression", "void (async () => (", expression, "\n))",
			     "returnByValue", true),
		   on_tried_as_object);
}

static void on_ended(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	(void)error;
	errand_fail(errand, FAULT_TIMEOUT,
		    "The script was still running after %lld ms, and has been ended.",
		    field_integer(errand->call->params, "timeout_ms"));
}

static void end_script(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	(void)error;
	errand_drop_work(errand);
	errand_ask(errand, errand->tab->session, "Runtime.terminateExecution", NULL, on_ended);
}

static void on_idle(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	(void)error;
	errand_fail(errand, FAULT_TIMEOUT,
		    "The script's promise had not settled after %lld ms; try a larger "
		    "\"timeout_ms\".",
		    field_integer(errand->call->params, "timeout_ms"));
}

/* On a page that is idle, terminating would end whichever script runs next. */
static bool on_deadline(struct errand *errand)
{
	if (errand->tab->navigating)
		return false;
	errand_ask(errand, errand->tab->session, "Runtime.evaluate",
		   json_pack("{ss}", "expression", "0"), on_idle);
	errand_pause(errand, BUSY_MS, end_script);
	return true;
}

static void finish(struct errand *errand)
{
	struct evaluation *evaluation = errand->state;

	errand_ask(errand, errand->tab->session, "Runtime.releaseObjectGroup",
		   json_pack("{ss}", "objectGroup", evaluation->group), NULL);
	free(evaluation->group);
}

void eval_expression(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = {
		.run = run,
		.state_size = sizeof(struct evaluation),
		.finish = finish,
		.on_deadline = on_deadline,
		.is_heavy = true,
	};

	(void)context;
	errand_start(&kind, call);
}
