/* Acting, waiting and looking. */
#include <string.h>

#include "clients/cli/numbers.h"
#include "clients/cli/picture.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"

#define TIMEOUT_OPTION                                                                   \
	{                                                                                \
		"timeout", 't', OPTION_NUMBER, "SECONDS", "How long to wait. Default 5." \
	}

/* Takes params. Returns NULL if that is. */
static json_t *make_action(const char *method, json_t *params)
{
	return json_pack("{ss so}", "method", method, "params", params);
}

/* Returns NULL if the word is no action. */
static json_t *parse_action(const char *word)
{
	const char *equals = strchrnul(word, '=');
	const char *value = *equals ? equals + 1 : "{}";
	AUTO_FREE char *name = must_format("%.*s", (int)(equals - word), word);
	AUTO_JSON json_t *numbers = numbers_split(value, ",", text_equal(name, "click") ? 2 : 1);

	if (strchr(name, '.'))
		return make_action(name, json_loads(value, JSON_REJECT_DUPLICATES, NULL));
	if (text_equal(name, "type") && *equals)
		return make_action("keyboard.type", json_pack("{ss}", "text", value));
	if (text_equal(name, "key") && *equals)
		return make_action("keyboard.press", json_pack("{ss}", "keys", value));
	if (text_equal(name, "wait") && numbers)
		return make_action("wait", json_pack("{sO}", "ms", json_array_get(numbers, 0)));
	if (text_equal(name, "click") && numbers)
		return make_action("mouse.click",
				   json_pack("{sO sO}", "x", json_array_get(numbers, 0), "y",
					     json_array_get(numbers, 1)));
	return NULL;
}

/* Returns the exit status. */
static int report_trouble(const json_t *result)
{
	const json_t *failed = json_object_get(result, "failed");
	const json_t *host;
	size_t i;

	json_array_foreach(json_object_get(result, "blocked"), i, host)
		log_line("The session was not allowed to reach %s.", json_string_value(host));
	if (!field_is_true(result, "settled"))
		log_line("The screen had not settled when the time ran out.");
	if (failed)
		log_line("Action %lld failed: %s", field_integer(failed, "index") + 1,
			 field_text(failed, "message"));
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int step_run(struct invocation *invocation)
{
	AUTO_JSON json_t *params = json_pack("{s[] s{}}", "actions", "shot");
	AUTO_ANSWER struct client_answer answer = { 0 };
	const char *word;

	for (size_t i = 0; (word = invocation_word(invocation, i)); i++)
		if (json_array_append_new(json_object_get(params, "actions"), parse_action(word)) <
		    0)
			return invocation_refuse(
				"\"%s\" is none of click=X,Y, type=TEXT, key=KEYS, "
				"wait=MS and METHOD=JSON.",
				word);
	invocation_pass_timeout(invocation, params);
	invocation_pass(invocation, "expect-change", params, "expect_change");

	int r = picture_pass_options(invocation, json_object_get(params, "shot"));
	if (r == 0)
		r = invocation_call(invocation, "step", take_ptr(&params), &answer);
	if (r == 0)
		r = picture_deliver(invocation, &answer);
	return r ?: report_trouble(answer.result);
}

static const struct option_spec step_options[] = {
	TIMEOUT_OPTION,
	{ "expect-change", 0, OPTION_FLAG, NULL, "First wait for something to change." },
	PICTURE_OPTIONS,
	{ 0 },
};

const struct command command_step = {
	.name = "step",
	.summary = "Act, wait for the screen to settle, and save a screenshot.",
	.usage = "[ID] [ACTION...]",
	.details = "An action is click=X,Y, type=TEXT, key=KEYS, wait=MS, or METHOD=JSON.\n",
	.example = "deskbox step click=640,400 type=hello key=Return -o after.png\n"
		   "deskbox step 'mouse.scroll={\"dy\": 3}' --json\n",
	.options = step_options,
	.takes_session = true,
	.words_max = COMMAND_WORDS_ANY,
	.run = step_run,
};

static int wait_run(struct invocation *invocation)
{
	AUTO_JSON json_t *params = json_object();
	AUTO_ANSWER struct client_answer answer = { 0 };

	invocation_pass_timeout(invocation, params);
	invocation_pass(invocation, "until", params, "until");

	int r = picture_pass_region(invocation, params);
	if (r == 0)
		r = invocation_call(invocation, "screen.wait", take_ptr(&params), &answer);
	if (r != 0 || field_is_true(answer.result, "reached"))
		return r;
	log_line("The time ran out.");
	return EXIT_TIMEOUT;
}

static const struct option_spec wait_options[] = {
	{ "until", 0, OPTION_TEXT, "WHAT", "settled (the default), or changed." },
	{ "region", 0, OPTION_TEXT, "X,Y,W,H", "Only this part of the screen." },
	TIMEOUT_OPTION,
	{ 0 },
};

const struct command command_wait = {
	.name = "wait",
	.summary = "Wait until the screen has settled, or until it changes.",
	.usage = "[ID]",
	.example = "deskbox wait --until changed --region 0,0,640,400 --timeout 30\n",
	.options = wait_options,
	.takes_session = true,
	.run = wait_run,
};
