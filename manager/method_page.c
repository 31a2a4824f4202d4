/* A tab's page as a whole: its scripts, its picture, and its logs. */
#include "common/field.h"
#include "common/frame.h"
#include "common/own.h"
#include "manager/call.h"
#include "manager/method_browser.h"

#define EXPRESSION_MAX (8 * MIB)

static const struct param eval_params[] = {
	{ "expression", PARAM_TEXT, "JavaScript, as the console takes it.", .required = true,
	  .min = 1, .max = EXPRESSION_MAX },
	BROWSER_TAB_PARAM,
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

static const struct param eval_results[] = {
	{ "value", PARAM_ANY, "As JSON. A promise is awaited, and `undefined` is null.",
	  .required = true, .may_be_null = true },
	{ 0 },
};

static int eval_finish(const struct call *call, json_t *result, const uint8_t *tail, size_t size,
		       struct fault *fault)
{
	AUTO_JSON json_t *list = NULL;

	(void)call;
	if (size > EVAL_VALUE_MAX || frame_parse_json(tail, size, &list, fault) < 0 ||
	    json_object_set(result, "value", json_array_get(list, 0)) < 0)
		return fault_set(fault, FAULT_INTERNAL, "The session gave a malformed value.");
	return 0;
}

static const struct param shot_params[] = {
	METHOD_SHOT_PARAMS,
	{ "full_page", PARAM_BOOLEAN, "All of the page, and not only the viewport.",
	  .fallback = "false" },
	BROWSER_TAB_PARAM,
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

static const struct param shot_results[] = {
	METHOD_SHOT_RESULTS,
	{ "truncated", PARAM_BOOLEAN, "Whether the page was too large, and is cut off.",
	  .required = true },
	{ 0 },
};

static int shot_prepare(struct call *call, struct fault *fault)
{
	if (field_is_true(call->params, "cursor"))
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "The pointer is no part of a page; screen.shot can draw it.");
	return method_browser_prepare(call, fault);
}

static const struct param pdf_params[] = {
	{ "paper", PARAM_TEXT, "Unless the page's style has a size.", .fallback = "\"letter\"",
	  .choices = PARAM_CHOICES("letter", "a4") },
	{ "landscape", PARAM_BOOLEAN, "Whether the paper lies sideways.", .fallback = "false" },
	{ "pages", PARAM_TEXT, "Such as `1-3,5`. Without it, all.", .min = 1, .max = KIB },
	BROWSER_TAB_PARAM,
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

static const struct param pdf_results[] = {
	{ "data", PARAM_BYTES, "The PDF.", .required = true },
	{ 0 },
};

static const struct param log_params[] = {
	{ "after", PARAM_INTEGER, "Only entries with a greater `seq`.", .fallback = "0",
	  .max = 1e15 },
	BROWSER_TAB_PARAM,
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

/* clang-format off */
#define ENTRY_FIELDS \
	{ "seq", PARAM_INTEGER, "Rises, with gaps.", .required = true }, \
	{ "time", PARAM_NUMBER, "In seconds since 1970.", .required = true }

#define LOG_RESULTS(entry) \
	{ "entries", PARAM_LIST, "The oldest first.", .required = true, \
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = (entry)) }, \
	{ "truncated", PARAM_BOOLEAN, "Whether entries past `after` may have left the log.", \
	  .required = true }

#define REQUEST_FIELDS \
	{ "method", PARAM_TEXT, "Such as `GET`.", .required = true }, \
	{ "url", PARAM_TEXT, "What was asked for.", .required = true }, \
	{ "type", PARAM_TEXT, "Such as `document`, `script`, `image` or `fetch`.", .required = true }
/* clang-format on */

static const struct param message[] = {
	ENTRY_FIELDS,
	{ "level", PARAM_TEXT, "An uncaught exception is an error.", .required = true,
	  .choices = PARAM_CHOICES("debug", "log", "info", "warning", "error") },
	{ "text", PARAM_TEXT, "The page's words.", .required = true },
	{ "url", PARAM_TEXT, .doc = "Of the script or the resource, if known." },
	{ "line", PARAM_INTEGER, .doc = "There, from 1." },
	{ 0 },
};

static const struct param exchange[] = {
	ENTRY_FIELDS,
	REQUEST_FIELDS,
	{ "status", PARAM_INTEGER, "Null if no answer came.", .required = true,
	  .may_be_null = true },
	{ "mime_type", PARAM_TEXT, .doc = "Of the answer." },
	{ "error", PARAM_TEXT, .doc = "Why none came, in Chromium's words." },
	{ "duration_ms", PARAM_INTEGER, "Until the answer's head.", .required = true },
	{ 0 },
};

static const struct param request[] = { REQUEST_FIELDS, { 0 } };

static const struct param network_results[] = {
	LOG_RESULTS(exchange),
	{ "pending", PARAM_LIST, "Requests that have no answer yet.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = request) },
	{ 0 },
};

const struct method methods_page[] = {
	{
		.name = "browser.eval",
		.doc = "Run JavaScript in the page's own world.",
		BROWSER_METHOD,
		.is_input = true,
		.params = eval_params,
		.results = eval_results,
		.worker_results = (const struct param[]){ { 0 } },
		.prepare = method_browser_prepare,
		.finish = eval_finish,
	},
	{
		.name = "browser.shot",
		.doc = "Take a picture of a page, also in a tab that is not in front.",
		BROWSER_METHOD,
		.params = shot_params,
		.results = shot_results,
		.prepare = shot_prepare,
	},
	{
		.name = "browser.pdf",
		.doc = "Print a page as a PDF.",
		BROWSER_METHOD,
		.params = pdf_params,
		.results = pdf_results,
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.console",
		.doc = "Read a tab's console: messages, exceptions and the browser's remarks.",
		BROWSER_METHOD,
		.params = log_params,
		.results = (const struct param[]){ LOG_RESULTS(message), { 0 } },
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.network",
		.doc = "List the requests that a tab has made.",
		BROWSER_METHOD,
		.params = log_params,
		.results = network_results,
		.prepare = method_browser_prepare,
	},
	{ 0 },
};
