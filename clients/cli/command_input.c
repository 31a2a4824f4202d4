/* The mouse and the keyboard. */
#include <limits.h>

#include "clients/cli/invocation.h"
#include "common/own.h"
#include "common/text.h"

static const struct option_spec click_options[] = {
	{ "button", 'b', OPTION_TEXT, "NAME",
	  "left (the default), middle, right, back or forward." },
	{ "count", 'n', OPTION_INTEGER, "N", "2 for a double click." },
	{ "modifiers", 'm', OPTION_TEXT, "KEYS", "Keys to hold meanwhile, such as ctrl+shift." },
	{ 0 },
};

static int click_run(struct invocation *invocation)
{
	long long point[2];

	for (size_t i = 0; i < ARRAY_SIZE(point); i++) {
		const char *word = invocation_word(invocation, i);

		if (text_parse_integer(word, INT_MIN, INT_MAX, &point[i]) < 0)
			return invocation_refuse("X and Y are whole numbers, and \"%s\" is not.",
						 word);
	}

	json_t *params = json_pack("{sI sI}", "x", point[0], "y", point[1]);
	for (const struct option_spec *option = click_options; option->name; option++)
		invocation_pass(invocation, option->name, params, option->name);
	return invocation_call(invocation, "mouse.click", params, NULL);
}

const struct command command_click = {
	.name = "click",
	.summary = "Click at a point, in pixels from the top left.",
	.usage = "[ID] X Y",
	.example = "deskbox click 640 400\n"
		   "deskbox click 3f2a 100 200 --button right\n",
	.options = click_options,
	.takes_session = true,
	.words_min = 2,
	.words_max = 2,
	.run = click_run,
};

static int type_input(struct invocation *invocation)
{
	AUTO_BUFFER struct buffer input = { 0 };

	int r = invocation_read_input(invocation, &input);
	if (r < 0)
		return r;

	json_t *params = json_pack("{ss%}", "text", (const char *)input.data, input.size);
	if (!params)
		return fault_set(&invocation->fault, FAULT_INVALID_PARAMS,
				 "Standard input is not UTF-8 text.");
	return invocation_call(invocation, "keyboard.type", params, NULL);
}

static int type_run(struct invocation *invocation)
{
	const char *text = invocation_word(invocation, 0);

	if (!text && isatty(STDIN_FILENO))
		return invocation_refuse("Give the text to type, or pipe it in.");
	if (!text || (text_equal(text, "-") && !invocation->has_separator))
		return type_input(invocation);
	return invocation_call(invocation, "keyboard.type", json_pack("{ss}", "text", text), NULL);
}

const struct command command_type = {
	.name = "type",
	.summary = "Type text.",
	.usage = "[ID] TEXT",
	.details = "TEXT is one argument, so quote it. With - or no TEXT, standard input is typed, "
		   "its\n"
		   "last newline included. After -- it is typed as it stands, whatever it starts "
		   "with.\n",
	.example = "deskbox type 'Ada Lovelace'\n"
		   "deskbox type -- --help\n"
		   "deskbox type 3f2a - <letter.txt\n",
	.takes_session = true,
	.words_max = 1,
	.run = type_run,
};

static int key_run(struct invocation *invocation)
{
	AUTO_BUFFER struct buffer keys = { 0 };

	for (size_t i = 0; i < json_array_size(invocation->words); i++)
		if (buffer_printf(&keys, "%s%s", i > 0 ? " " : "", invocation_word(invocation, i)) <
		    0)
			return fault_errno(&invocation->fault, -ENOMEM, "Cannot join the keys");
	return invocation_call(invocation, "keyboard.press",
			       json_pack("{so}", "keys", text_to_json(keys.data, keys.size)), NULL);
}

const struct command command_key = {
	.name = "key",
	.summary = "Press keys or chords, one after another.",
	.usage = "[ID] KEYS...",
	.details = "An ID of fewer than four digits could be a key, so follow it with --.\n",
	.example = "deskbox key Tab Return\n"
		   "deskbox key 3f2a ctrl+shift+t\n",
	.takes_session = true,
	.words_min = 1,
	.words_max = COMMAND_WORDS_ANY,
	.run = key_run,
};
