/* The browser's tabs, and sending them to pages. */
#include "manager/method_browser.h"

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/call.h"

int method_browser_prepare(struct call *call, struct fault *fault)
{
	(void)fault;
	call->work_ms = (uint64_t)field_integer(call->params, "timeout_ms");
	return 0;
}

/* clang-format off */
#define URL_PARAM \
	{ "url", PARAM_TEXT, "A URL, a bare host name, or a file's path.", .min = 1, .max = 2 * MIB }

#define TAB_RESULTS \
	{ "tab", PARAM_TEXT, "The tab's id, which is never used again.", .required = true }, \
	{ "url", PARAM_TEXT, "Its address.", .required = true }, \
	{ "title", PARAM_TEXT, "As the tab shows it.", .required = true }

#define TABS_RESULT \
	{ "tabs", PARAM_LIST, "Of all windows, the oldest first.", .required = true, \
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = tab_entry) }

#define ARRIVAL_RESULTS \
	TAB_RESULTS, \
	{ "status", PARAM_INTEGER, "Of HTTP, if there is one.", .required = true, \
	  .may_be_null = true }, \
	{ "loaded", PARAM_BOOLEAN, "False if it goes on loading, or a dialog stops it.", \
	  .required = true }, \
	{ "dialog", PARAM_OBJECT, "Only if one is open.", .inner = dialog }, \
	{ "download", PARAM_BOOLEAN, .doc = "Only if it was one. The tab then keeps its page." }
/* clang-format on */

static const struct param dialog[] = {
	{ "type", PARAM_TEXT, "`alert`, `confirm`, `prompt` or `beforeunload`.", .required = true },
	{ "message", PARAM_TEXT, "The page's words.", .required = true },
	{ "default_text", PARAM_TEXT, .doc = "What a prompt offers." },
	{ 0 },
};

static const struct param tab_entry[] = {
	TAB_RESULTS,
	{ "active", PARAM_BOOLEAN, "Whether calls without `tab` go to it.", .required = true },
	{ "dialog", PARAM_OBJECT, "Only if one is open.", .inner = dialog },
	{ 0 },
};

static const struct param navigate_params[] = {
	URL_PARAM,
	{ "back", PARAM_BOOLEAN, .doc = "Go back in the tab's history instead." },
	{ "forward", PARAM_BOOLEAN, .doc = "Go forward instead." },
	{ "reload", PARAM_BOOLEAN, .doc = "Load the page again instead." },
	{ "stop", PARAM_BOOLEAN, .doc = "Stop loading, and end a script that hangs, instead." },
	BROWSER_TAB_PARAM,
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

static int navigate_prepare(struct call *call, struct fault *fault)
{
	static const char *const flags[] = { "back", "forward", "reload", "stop" };
	size_t count = field_exists(call->params, "url");

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		count += field_is_true(call->params, flags[i]);

		/* Models' browser tools put the word in `url`. */
		if (text_equal(field_text(call->params, "url"), flags[i])) {
			json_object_del(call->params, "url");
			json_object_set_new(call->params, flags[i], json_true());
		}
	}
	if (count != 1)
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"Give exactly one of \"url\", \"back\", \"forward\", \"reload\" and "
			"\"stop\".");
	return method_browser_prepare(call, fault);
}

static const struct param switch_params[] = {
	{ "tab", PARAM_TEXT, "Such as `tab_3`.", .required = true, .min = 1, .max = 32 },
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

static const struct param dialog_params[] = {
	{ "accept", PARAM_BOOLEAN, "True for OK or Leave, and false for Cancel.",
	  .required = true },
	{ "text", PARAM_TEXT, "For a prompt. Without it, what the prompt offers.", .max = MIB },
	BROWSER_TAB_PARAM,
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

static const struct param any_tab_params[] = { BROWSER_TAB_PARAM, BROWSER_TIMEOUT_PARAM, { 0 } };
static const struct param tabs_results[] = { TABS_RESULT, { 0 } };

const struct method methods_browser[] = {
	{
		.name = "browser.navigate",
		.doc = "Send a tab to a page, and answer once that has loaded.",
		BROWSER_METHOD,
		.is_input = true,
		.tells_blocked = true,
		.params = navigate_params,
		.results = (const struct param[]){ ARRIVAL_RESULTS, METHOD_BLOCKED_PARAM, { 0 } },
		.worker_results = (const struct param[]){ ARRIVAL_RESULTS, { 0 } },
		.prepare = navigate_prepare,
	},
	{
		.name = "browser.tabs",
		.doc = "List the tabs.",
		BROWSER_METHOD,
		.params = any_tab_params,
		.results = tabs_results,
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.open",
		.doc = "Open a new tab in front, and answer once its page has loaded.",
		BROWSER_METHOD,
		.is_input = true,
		.tells_blocked = true,
		.params = (const struct param[]){ URL_PARAM, BROWSER_TIMEOUT_PARAM, { 0 } },
		.results =
			(const struct param[]){
				ARRIVAL_RESULTS, TABS_RESULT, METHOD_BLOCKED_PARAM, { 0 } },
		.worker_results = (const struct param[]){ ARRIVAL_RESULTS, TABS_RESULT, { 0 } },
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.switch",
		.doc = "Bring a tab and its window to the front.",
		BROWSER_METHOD,
		.is_input = true,
		.params = switch_params,
		.results = tabs_results,
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.close",
		.doc = "Close a tab, without asking its page. A blank one replaces the last.",
		BROWSER_METHOD,
		.is_input = true,
		.params = any_tab_params,
		.results = tabs_results,
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.dialog",
		.doc = "Answer a page's alert, confirm, prompt or question before leaving.",
		BROWSER_METHOD,
		.is_input = true,
		.params = dialog_params,
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.restart",
		.doc = "Start the browser anew on its profile, with its tabs under new ids.",
		BROWSER_METHOD,
		.is_input = true,
		.params = (const struct param[]){ BROWSER_TIMEOUT_PARAM, { 0 } },
		.results = tabs_results,
		.prepare = method_browser_prepare,
	},
	{ 0 },
};
