/* The windows on the desktop. */
#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

static json_t *make_row(const json_t *window)
{
	const json_t *rect = json_object_get(window, "rect");
	json_t *title = json_object_get(window, "title");
	json_int_t sides[4];

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
		sides[i] = json_integer_value(json_array_get(rect, i));
	return json_pack("[oooso]", json_sprintf("%lld", field_integer(window, "id")),
			 json_sprintf("%lld,%lld", sides[0], sides[1]),
			 json_sprintf("%lldx%lld", sides[2], sides[3]),
			 field_is_true(window, "focused") ? "yes" : "no",
			 json_is_string(title) ? json_incref(title) : json_string(""));
}

static int print_table(const json_t *windows, struct fault *fault)
{
	return output_table(json_pack("[sssss]", "WINDOW", "AT", "SIZE", "FOCUSED", "TITLE"),
			    windows, make_row, fault);
}

static int windows_run(struct invocation *invocation)
{
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = invocation_call(invocation, "window.list", NULL, &answer);
	if (r < 0)
		return r;
	if (field_is_true(invocation->options, "json"))
		return output_json(answer.result, &invocation->fault);
	return print_table(json_object_get(answer.result, "windows"), &invocation->fault);
}

const struct command command_windows = {
	.name = "windows",
	.summary = "List the windows, the topmost first.",
	.usage = "[ID]",
	.example = "deskbox windows\n",
	.options = (const struct option_spec[]){ COMMAND_OPTION_JSON, { 0 } },
	.takes_session = true,
	.run = windows_run,
};

static int call_for_window(struct invocation *invocation, const char *method)
{
	const char *word = invocation_word(invocation, 0);
	long long id;

	if (text_parse_integer(word, 1, UINT32_MAX, &id) < 0)
		return invocation_refuse(
			"WINDOW is a number from `deskbox windows`, and \"%s\" is not.", word);
	return invocation_call(invocation, method, json_pack("{sI}", "id", id), NULL);
}

static int focus_run(struct invocation *invocation)
{
	return call_for_window(invocation, "window.focus");
}

const struct command command_focus = {
	.name = "focus",
	.summary = "Raise a window, and send keys to it.",
	.usage = "[ID] WINDOW",
	.example = "deskbox focus 6291459\n",
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = focus_run,
};

static int close_run(struct invocation *invocation)
{
	return call_for_window(invocation, "window.close");
}

const struct command command_close = {
	.name = "close",
	.summary = "Close a window, as its close button does.",
	.usage = "[ID] WINDOW",
	.example = "deskbox close 6291459\n",
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = close_run,
};
