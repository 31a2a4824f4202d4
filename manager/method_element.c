/* The browser.* methods that read a page, and act on its elements by their refs. */
#include "manager/call.h"
#include "manager/method_browser.h"

/* As JSON, a UTF-16 unit of a page's text takes at most 3 of the bytes that a worker may send. */
#define TEXT_CHARS_MAX 300000
#define TEXT_CHARS_MIN 2000
#define TEXT_OFFSET_MAX 5000000

#define FILL_BYTES_MAX (4 * MIB)
#define FILL_OPTIONS_MAX 1000

#define REF_PARAM(is_required, text)                                                    \
	{                                                                               \
		"ref", PARAM_TEXT, text, .required = (is_required), .min = 1, .max = 32 \
	}
#define ELEMENT_PARAM REF_PARAM(true, "Such as `ref_7`, from `browser.read` or `browser.find`.")

#define OFFSET_PARAM                                                                     \
	{                                                                                \
		"offset", PARAM_INTEGER, "The `next_offset` of an answer that was cut.", \
			.fallback = "0", .max = TEXT_OFFSET_MAX                          \
	}
#define MAX_CHARS_PARAM                                                                   \
	{                                                                                 \
		"max_chars", PARAM_INTEGER, "The longest that `text` may be.",            \
			.fallback = "50000", .min = TEXT_CHARS_MIN, .max = TEXT_CHARS_MAX \
	}

static const struct param read_params[] = {
	{ "filter", PARAM_TEXT,
	  "`interactive`: the controls of the whole page. `all`: the whole page. Without it, "
	  "what is in view, or all of `ref`.",
	  .choices = PARAM_CHOICES("interactive", "all") },
	REF_PARAM(false, "Read only this element and what is in it."),
	{ "depth", PARAM_INTEGER, "How many levels of the tree to show.", .fallback = "100",
	  .min = 1, .max = 1000 },
	OFFSET_PARAM,
	MAX_CHARS_PARAM,
	BROWSER_TAB_PARAM,
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

static const struct param text_params[] = {
	OFFSET_PARAM, MAX_CHARS_PARAM, BROWSER_TAB_PARAM, BROWSER_TIMEOUT_PARAM, { 0 },
};

static const struct param text_results[] = {
	{ "text", PARAM_TEXT, "If it was cut, a line at its end says so.", .required = true },
	{ "truncated", PARAM_BOOLEAN, "Whether it was cut at `max_chars`.", .required = true },
	{ "next_offset", PARAM_INTEGER, .doc = "If so, the `offset` at which it goes on." },
	{ 0 },
};

static const struct param find_params[] = {
	{ "query", PARAM_TEXT, "A few words, such as `search button`.", .required = true, .min = 1,
	  .max = 1024 },
	BROWSER_TAB_PARAM,
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

static const struct param match[] = {
	{ "ref", PARAM_TEXT, "For the methods that act on an element.", .required = true },
	{ "role", PARAM_TEXT, "As in `browser.read`, or `text`.", .required = true },
	{ "name", PARAM_TEXT, "Its label or its text.", .required = true },
	{ "rect", PARAM_LIST,
	  "The part of it that shows, in screen pixels. If none does, where it would be.",
	  .required = true, .min = 4, .max = 4, .inner = PARAM_OF(.type = PARAM_INTEGER) },
	{ "visible", PARAM_BOOLEAN, "Whether it is in view, so that `rect` is good for the mouse.",
	  .required = true },
	{ 0 },
};

static const struct param find_results[] = {
	{ "matches", PARAM_LIST, "At most 20, the best first.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = match) },
	{ "truncated", PARAM_BOOLEAN, "Whether there are more, or a frame could not be searched.",
	  .required = true },
	{ 0 },
};

static const struct param element_params[] = {
	ELEMENT_PARAM,
	BROWSER_TAB_PARAM,
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

static const struct param click_params[] = {
	ELEMENT_PARAM,
	METHOD_BUTTON_PARAM,
	{ "count", PARAM_INTEGER, "2 is a double click.", .fallback = "1", .min = 1, .max = 3 },
	METHOD_MODIFIERS_PARAM,
	BROWSER_TAB_PARAM,
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

static const struct param point_results[] = {
	{ "point", PARAM_LIST, "A point of the element, in screen pixels.", .required = true,
	  .min = 2, .max = 2, .inner = PARAM_OF(.type = PARAM_INTEGER) },
	{ 0 },
};

static const struct param fill_params[] = {
	ELEMENT_PARAM,
	{ "value", PARAM_ANY,
	  "A string, a number or a boolean. For a select that takes several, also a list of "
	  "strings.",
	  .required = true, .kinds = PARAM_CHOICES("string", "number", "boolean", "array"),
	  .inner = PARAM_OF(.type = PARAM_TEXT) },
	BROWSER_TAB_PARAM,
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

static const struct param fill_results[] = {
	{ "value", PARAM_TEXT,
	  .doc = "The start of what it holds now, which the page may have changed. Left out if a "
		 "dialog opened." },
	{ 0 },
};

static const struct param upload_params[] = {
	ELEMENT_PARAM,
	{ "paths", PARAM_LIST, "Of files in the session.", .required = true, .min = 1, .max = 1000,
	  .inner = PARAM_OF(.type = PARAM_TEXT, .min = 1, .max = 4095) },
	BROWSER_TAB_PARAM,
	BROWSER_TIMEOUT_PARAM,
	{ 0 },
};

static int fill_prepare(struct call *call, struct fault *fault)
{
	json_t *value = json_object_get(call->params, "value");
	bool is_valid = !json_is_object(value) && json_array_size(value) <= FILL_OPTIONS_MAX;
	size_t size = json_string_length(value);

	for (size_t i = 0; is_valid && i < json_array_size(value); i++) {
		is_valid = json_is_string(json_array_get(value, i));
		size += json_string_length(json_array_get(value, i));
	}
	if (!is_valid)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"value\" must be a string, a number, a boolean, or a list of at "
				 "most %d strings.",
				 FILL_OPTIONS_MAX);
	if (size > FILL_BYTES_MAX)
		return fault_set(fault, FAULT_TOO_LARGE,
				 "\"value\" has %zu bytes, and at most %zu can be filled in.", size,
				 FILL_BYTES_MAX);
	return method_browser_prepare(call, fault);
}

const struct method methods_element[] = {
	{
		.name = "browser.read",
		.doc = "Read the page's accessibility tree, with a mark such as `[ref_7]` on each "
		       "element that can be used.",
		BROWSER_METHOD,
		.params = read_params,
		.results = text_results,
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.find",
		.doc = "Find the elements that a few words describe.",
		BROWSER_METHOD,
		.params = find_params,
		.results = find_results,
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.text",
		.doc = "Read the text of the whole page.",
		BROWSER_METHOD,
		.params = text_params,
		.results = text_results,
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.click",
		.doc = "Scroll an element into view, and click it.",
		BROWSER_METHOD,
		.is_input = true,
		.params = click_params,
		.results = point_results,
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.hover",
		.doc = "Scroll an element into view, and move the page's pointer onto it.",
		BROWSER_METHOD,
		.is_input = true,
		.params = element_params,
		.results = point_results,
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.scroll_to",
		.doc = "Scroll an element to the middle of the view.",
		BROWSER_METHOD,
		.is_input = true,
		.params = element_params,
		.results = point_results,
		.prepare = method_browser_prepare,
	},
	{
		.name = "browser.fill",
		.doc = "Set the value of a field, a select, a check box or an editable element.",
		BROWSER_METHOD,
		.is_input = true,
		.params = fill_params,
		.results = fill_results,
		.prepare = fill_prepare,
	},
	{
		.name = "browser.upload",
		.doc = "Give files to a file input, or to the button that opens one.",
		BROWSER_METHOD,
		.is_input = true,
		.params = upload_params,
		.prepare = method_browser_prepare,
	},
	{ 0 },
};
