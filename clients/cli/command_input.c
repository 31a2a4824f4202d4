/* The keyboard and the clipboard. */
#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

static int send_input(struct invocation *invocation, const char *method)
{
	AUTO_BUFFER struct buffer input = { 0 };

	int r = invocation_read_input(invocation, &input);
	if (r < 0)
		return r;

	json_t *params = json_pack("{ss%}", "text", (const char *)input.data, input.size);
	if (!params)
		return fault_set(&invocation->fault, FAULT_INVALID_PARAMS,
				 "Standard input is not UTF-8 text.");
	return invocation_call(invocation, method, params, NULL);
}

static int send_text(struct invocation *invocation, const char *method)
{
	const char *text = invocation_word(invocation, 0);

	if (!text && isatty(STDIN_FILENO))
		return invocation_refuse("Give the text, or pipe it in.");
	if (!text || (text_equal(text, "-") && !invocation->has_separator))
		return send_input(invocation, method);
	return invocation_call(invocation, method, json_pack("{ss}", "text", text), NULL);
}

static int type_run(struct invocation *invocation)
{
	return send_text(invocation, "keyboard.type");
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

static int send_key(struct invocation *invocation, const char *method)
{
	return invocation_call(invocation, method,
			       json_pack("{ss}", "key", invocation_word(invocation, 0)), NULL);
}

static int keydown_run(struct invocation *invocation)
{
	return send_key(invocation, "keyboard.down");
}

const struct command command_keydown = {
	.name = "keydown",
	.summary = "Press a key, and leave it down.",
	.usage = "[ID] KEY",
	.example = "deskbox keydown shift\n",
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = keydown_run,
};

static int keyup_run(struct invocation *invocation)
{
	return send_key(invocation, "keyboard.up");
}

const struct command command_keyup = {
	.name = "keyup",
	.summary = "Release a key.",
	.usage = "[ID] KEY",
	.example = "deskbox keyup shift\n",
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = keyup_run,
};

static int setclip_run(struct invocation *invocation)
{
	return send_text(invocation, "clipboard.set");
}

const struct command command_setclip = {
	.name = "setclip",
	.summary = "Put text on the clipboard.",
	.usage = "[ID] TEXT",
	.details = "With - or no TEXT, it takes standard input.\n",
	.example = "deskbox setclip 'Ada Lovelace'\n"
		   "deskbox setclip 3f2a - <letter.txt\n",
	.takes_session = true,
	.words_max = 1,
	.run = setclip_run,
};

static int print_text(const json_t *text, struct fault *fault)
{
	AUTO_BUFFER struct buffer out = { 0 };
	const char *bytes = json_string_value(text) ?: "";
	size_t size = json_string_length(text);

	int r = isatty(STDOUT_FILENO) ? text_append_escaped(&out, bytes, size)
				      : buffer_append(&out, bytes, size);
	if (r == 0 && isatty(STDOUT_FILENO))
		r = buffer_append_text(&out, "\n");
	if (r < 0)
		return fault_errno(fault, r, "Cannot keep the text");
	return output_bytes(STDOUT_FILENO, &out, fault);
}

static int getclip_run(struct invocation *invocation)
{
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = invocation_call(invocation, "clipboard.get", NULL, &answer);
	if (r < 0)
		return r;
	if (field_is_true(invocation->options, "json"))
		return output_json(answer.result, &invocation->fault);
	return print_text(json_object_get(answer.result, "text"), &invocation->fault);
}

const struct command command_getclip = {
	.name = "getclip",
	.summary = "Print the text on the clipboard.",
	.usage = "[ID]",
	.details = "A file or a pipe gets it exactly. A terminal gets one line, with control\n"
		   "characters escaped.\n",
	.example = "deskbox getclip >copied.txt\n",
	.options = (const struct option_spec[]){ COMMAND_OPTION_JSON, { 0 } },
	.takes_session = true,
	.run = getclip_run,
};
