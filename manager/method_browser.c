#include "manager/method_browser.h"

#include "common/field.h"
#include "manager/call.h"

int method_browser_prepare(struct call *call, struct fault *fault)
{
	(void)fault;
	call->work_ms = (uint64_t)field_integer(call->params, "timeout_ms");
	return 0;
}

static const struct param tab_entry[] = {
	{ "tab", PARAM_TEXT, "Its id, which no other tab of the session ever gets.",
	  .required = true },
	{ "url", PARAM_TEXT, "Its address.", .required = true },
	{ "title", PARAM_TEXT, "As the tab shows it.", .required = true },
	{ "active", PARAM_BOOLEAN, "Whether calls without `tab` go to it.", .required = true },
	{ 0 },
};

static const struct param tabs_results[] = {
	{ "tabs", PARAM_LIST, "Of all windows, the oldest first.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = tab_entry) },
	{ 0 },
};

const struct method methods_browser[] = {
	{
		.name = "browser.tabs",
		.doc = "List the tabs.",
		BROWSER_METHOD,
		.params = (const struct param[]){ BROWSER_TIMEOUT_PARAM, { 0 } },
		.results = tabs_results,
		.prepare = method_browser_prepare,
	},
	{ 0 },
};
