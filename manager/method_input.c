#include <string.h>

#include "common/field.h"
#include "manager/call.h"

/* What a key may cost on a busy machine, beyond the delays that were asked for. */
#define KEY_WORK_MS 20

/* The display knows the screen's present size, so it checks the range and names it. */
#define POINT_PARAMS(is_required)                                                     \
	{ "x", PARAM_INTEGER, "Pixels from the left.", .required = (is_required) },   \
	{                                                                             \
		"y", PARAM_INTEGER, "Pixels from the top.", .required = (is_required) \
	}

static const struct param point[] = {
	POINT_PARAMS(true),
	{ 0 },
};

static const struct param click_params[] = {
	POINT_PARAMS(false),
	{ "button", PARAM_TEXT, "Which button.", .fallback = "\"left\"",
	  .choices = PARAM_CHOICES("left", "middle", "right", "back", "forward") },
	{ "count", PARAM_INTEGER, "2 is a double click.", .fallback = "1", .min = 1, .max = 3 },
	{ "modifiers", PARAM_TEXT, "Keys to hold meanwhile, such as `ctrl+shift`.", .max = 256 },
	{ 0 },
};

static int optional_point_prepare(struct call *call, struct fault *fault)
{
	if (field_exists(call->params, "x") != field_exists(call->params, "y"))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "Give both \"x\" and \"y\", or neither to act at the pointer.");
	return 0;
}

static const struct param type_params[] = {
	{ "text", PARAM_TEXT, "Any Unicode. Newlines and tabs are those keys.", .required = true,
	  .max = 100000 },
	{ "delay_ms", PARAM_INTEGER, "The pause between characters.", .fallback = "0",
	  .max = 1000 },
	{ 0 },
};

static int type_prepare(struct call *call, struct fault *fault)
{
	(void)fault;
	call->work_ms = strlen(field_text(call->params, "text")) *
			(KEY_WORK_MS + (uint64_t)field_integer(call->params, "delay_ms"));
	return 0;
}

static const struct param press_params[] = {
	{ "keys", PARAM_TEXT, "A chord such as `ctrl+shift+t`, or several with spaces between.",
	  .required = true, .min = 1, .max = 1024 },
	{ "repeat", PARAM_INTEGER, "How many times.", .fallback = "1", .min = 1, .max = 1000 },
	{ "hold_ms", PARAM_INTEGER, "How long each chord stays down.", .max = 300000 },
	{ 0 },
};

static int press_prepare(struct call *call, struct fault *fault)
{
	uint64_t chords = 1;

	(void)fault;
	for (const char *c = field_text(call->params, "keys"); *c; c++)
		chords += *c <= ' ';
	call->work_ms = chords * (uint64_t)field_integer(call->params, "repeat") *
			(KEY_WORK_MS + (uint64_t)field_integer(call->params, "hold_ms"));
	return 0;
}

#define INPUT_METHOD .ticket_roles = ROLE_AGENT, .scope = SCOPE_SCREEN, .worker = WORKER_DISPLAY

const struct method methods_input[] = {
	{
		.name = "mouse.move",
		.doc = "Move the pointer.",
		INPUT_METHOD,
		.params = point,
		.results = point,
	},
	{
		.name = "mouse.click",
		.doc = "Click at a point, or where the pointer is.",
		INPUT_METHOD,
		.params = click_params,
		.prepare = optional_point_prepare,
	},
	{
		.name = "keyboard.type",
		.doc = "Type text, as real key events.",
		INPUT_METHOD,
		.params = type_params,
		.prepare = type_prepare,
	},
	{
		.name = "keyboard.press",
		.doc = "Press and release keys.",
		INPUT_METHOD,
		.params = press_params,
		.prepare = press_prepare,
	},
	{ 0 },
};
