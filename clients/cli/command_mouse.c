/* The mouse. */
#include <limits.h>
#include <string.h>

#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

#define AT_OPTION                                                \
	{                                                        \
		"at", 0, OPTION_TEXT, "X,Y", "Move there first." \
	}
#define BUTTON_OPTION                                                         \
	{                                                                     \
		"button", 'b', OPTION_TEXT, "NAME",                           \
			"left (the default), middle, right, back or forward." \
	}
#define MODIFIERS_OPTION                                              \
	{                                                             \
		"modifiers", 'm', OPTION_TEXT, "KEYS",                \
			"Keys to hold meanwhile, such as ctrl+shift." \
	}

/* These three return 0 or EXIT_USAGE. */

static int parse_coordinate(const char *word, long long *ret)
{
	if (text_parse_integer(word, INT_MIN, INT_MAX, ret) < 0)
		return invocation_refuse("X and Y are whole numbers, and \"%s\" is not.", word);
	return 0;
}

static int parse_pair(const char *word, long long ret[2])
{
	AUTO_FREE char *x = must_strdup(word);
	char *comma = strchr(x, ',');

	if (!comma)
		return invocation_refuse("A point is X,Y, and \"%s\" is not.", word);
	*comma = '\0';
	return parse_coordinate(x, &ret[0]) ?: parse_coordinate(comma + 1, &ret[1]);
}

static int parse_words(const struct invocation *invocation, long long ret[2])
{
	return parse_coordinate(invocation_word(invocation, 0), &ret[0])
		       ?: parse_coordinate(invocation_word(invocation, 1), &ret[1]);
}

/* Takes params, and adds to them whichever of the options that these commands share were given. */
static int call(struct invocation *invocation, const char *method, json_t *params)
{
	AUTO_JSON json_t *owned = params;
	const char *at = field_text(invocation->options, "at");
	long long point[2] = { 0 };

	if (at && parse_pair(at, point) != 0)
		return EXIT_USAGE;
	if (at)
		json_object_update_new(params, json_pack("{sI sI}", "x", point[0], "y", point[1]));

	invocation_pass(invocation, "button", params, "button");
	invocation_pass(invocation, "count", params, "count");
	invocation_pass(invocation, "modifiers", params, "modifiers");
	return invocation_call(invocation, method, take_ptr(&owned), NULL);
}

static int call_at_words(struct invocation *invocation, const char *method)
{
	long long point[2] = { 0 };

	if (parse_words(invocation, point) != 0)
		return EXIT_USAGE;
	return call(invocation, method, json_pack("{sI sI}", "x", point[0], "y", point[1]));
}

static const struct option_spec click_options[] = {
	BUTTON_OPTION,
	{ "count", 'n', OPTION_INTEGER, "N", "2 for a double click." },
	MODIFIERS_OPTION,
	{ 0 },
};

static int click_run(struct invocation *invocation)
{
	return call_at_words(invocation, "mouse.click");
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

static int move_run(struct invocation *invocation)
{
	return call_at_words(invocation, "mouse.move");
}

const struct command command_move = {
	.name = "move",
	.summary = "Move the pointer.",
	.usage = "[ID] X Y",
	.example = "deskbox move 640 400\n",
	.options = (const struct option_spec[]){ MODIFIERS_OPTION, { 0 } },
	.takes_session = true,
	.words_min = 2,
	.words_max = 2,
	.run = move_run,
};

static int pointer_run(struct invocation *invocation)
{
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = invocation_call(invocation, "mouse.position", NULL, &answer);
	if (r < 0)
		return r;
	if (field_is_true(invocation->options, "json"))
		return output_json(answer.result, &invocation->fault);

	AUTO_FREE char *line = must_format("%lld %lld", field_integer(answer.result, "x"),
					   field_integer(answer.result, "y"));
	return output_line(line, &invocation->fault);
}

const struct command command_pointer = {
	.name = "pointer",
	.summary = "Print where the pointer is, as X Y.",
	.usage = "[ID]",
	.example = "deskbox pointer\n",
	.options = (const struct option_spec[]){ COMMAND_OPTION_JSON, { 0 } },
	.takes_session = true,
	.run = pointer_run,
};

static const struct option_spec button_options[] = { AT_OPTION, BUTTON_OPTION, { 0 } };

static int mousedown_run(struct invocation *invocation)
{
	return call(invocation, "mouse.down", json_object());
}

const struct command command_mousedown = {
	.name = "mousedown",
	.summary = "Press a button, and leave it down.",
	.usage = "[ID]",
	.example = "deskbox mousedown --at 100,200\n",
	.options = button_options,
	.takes_session = true,
	.run = mousedown_run,
};

static int mouseup_run(struct invocation *invocation)
{
	return call(invocation, "mouse.up", json_object());
}

const struct command command_mouseup = {
	.name = "mouseup",
	.summary = "Release a button.",
	.usage = "[ID]",
	.example = "deskbox mouseup --at 300,200\n",
	.options = button_options,
	.takes_session = true,
	.run = mouseup_run,
};

static int drag_run(struct invocation *invocation)
{
	AUTO_JSON json_t *path = json_array();

	for (size_t i = 0; i < json_array_size(invocation->words); i++) {
		long long point[2] = { 0 };

		if (parse_pair(invocation_word(invocation, i), point) != 0)
			return EXIT_USAGE;
		json_array_append_new(path, json_pack("[II]", point[0], point[1]));
	}
	return call(invocation, "mouse.drag", json_pack("{sO}", "path", path));
}

const struct command command_drag = {
	.name = "drag",
	.summary = "Drag along a path.",
	.usage = "[ID] X,Y X,Y...",
	.example = "deskbox drag 100,200 300,200\n",
	.options = (const struct option_spec[]){ BUTTON_OPTION, MODIFIERS_OPTION, { 0 } },
	.takes_session = true,
	.words_min = 2,
	.words_max = COMMAND_WORDS_ANY,
	.run = drag_run,
};

static const struct {
	const char *name;
	const char *axis;
	int sign;
} directions[] = {
	{ "up", "dy", -1 },
	{ "down", "dy", 1 },
	{ "left", "dx", -1 },
	{ "right", "dx", 1 },
};

static const struct option_spec scroll_options[] = {
	AT_OPTION,
	{ "pixels", 'p', OPTION_FLAG, NULL, "N counts pixels, and not notches of the wheel." },
	MODIFIERS_OPTION,
	{ 0 },
};

static int scroll_run(struct invocation *invocation)
{
	const char *direction = invocation_word(invocation, 0);
	const char *word = invocation_word(invocation, 1);
	const char *unit = field_is_true(invocation->options, "pixels") ? "pixel" : "notch";
	long long amount;

	if (text_parse_integer(word, 0, INT_MAX, &amount) < 0)
		return invocation_refuse("N is a whole number, and \"%s\" is not.", word);

	for (size_t i = 0; i < ARRAY_SIZE(directions); i++)
		if (text_equal(direction, directions[i].name))
			return call(invocation, "mouse.scroll",
				    json_pack("{sI ss}", directions[i].axis,
					      directions[i].sign * amount, "unit", unit));
	return invocation_refuse("The direction is up, down, left or right, not \"%s\".",
				 direction);
}

const struct command command_scroll = {
	.name = "scroll",
	.summary = "Turn the wheel.",
	.usage = "[ID] up|down|left|right N",
	.example = "deskbox scroll down 3\n"
		   "deskbox scroll up 400 --pixels --at 640,400\n",
	.options = scroll_options,
	.takes_session = true,
	.words_min = 2,
	.words_max = 2,
	.run = scroll_run,
};
