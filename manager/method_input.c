#include <string.h>

#include "common/field.h"
#include "common/limits.h"
#include "manager/call.h"

/* What a key may cost on a busy machine, beyond the delays that were asked for. */
#define KEY_WORK_MS 20

/* Likewise: any call of the mouse, a point of a path, and the most notches that the display takes.
 */
#define MOUSE_WORK_MS 5000
#define POINT_WORK_MS 100
#define SCROLL_WORK_MS 20000

/* The longest that the display waits for the clipboard's owner or for a window. */
#define PROGRAM_WORK_MS 3000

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

static const struct param move_params[] = {
	POINT_PARAMS(true),
	METHOD_MODIFIERS_PARAM,
	{ 0 },
};

static const struct param click_params[] = {
	POINT_PARAMS(false),
	METHOD_BUTTON_PARAM,
	{ "count", PARAM_INTEGER, "2 is a double click.", .fallback = "1", .min = 1, .max = 3 },
	METHOD_MODIFIERS_PARAM,
	{ 0 },
};

static const struct param button_params[] = {
	POINT_PARAMS(false),
	METHOD_BUTTON_PARAM,
	{ 0 },
};

static const struct param drag_params[] = {
	{ "path", PARAM_LIST, "Points `[x, y]`, from the press to the release.", .required = true,
	  .min = 2, .max = 1000,
	  .inner = PARAM_OF(.type = PARAM_LIST, .min = 2, .max = 2,
			    .inner = PARAM_OF(.type = PARAM_INTEGER)) },
	METHOD_BUTTON_PARAM,
	METHOD_MODIFIERS_PARAM,
	{ 0 },
};

static int mouse_prepare(struct call *call, struct fault *fault)
{
	if (field_exists(call->params, "x") != field_exists(call->params, "y"))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "Give both \"x\" and \"y\", or neither to act at the pointer.");

	call->work_ms = MOUSE_WORK_MS +
			json_array_size(json_object_get(call->params, "path")) * POINT_WORK_MS;
	return 0;
}

static const struct param scroll_params[] = {
	POINT_PARAMS(false),
	{ "dx", PARAM_INTEGER, "How far to the right; negative for left.", .fallback = "0" },
	{ "dy", PARAM_INTEGER, "How far down; negative for up.", .fallback = "0" },
	{ "unit", PARAM_TEXT, "A notch of the wheel is 120 pixels. At most 1,000 notches each way.",
	  .fallback = "\"notch\"", .choices = PARAM_CHOICES("notch", "pixel") },
	METHOD_MODIFIERS_PARAM,
	{ 0 },
};

static int scroll_prepare(struct call *call, struct fault *fault)
{
	int r = mouse_prepare(call, fault);

	call->work_ms += SCROLL_WORK_MS;
	return r;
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

static const struct param key_params[] = {
	{ "key", PARAM_TEXT, "A key such as `shift`, or a chord.", .required = true, .min = 1,
	  .max = 256 },
	{ 0 },
};

static const struct param clipboard_text[] = {
	{ "text", PARAM_TEXT, "Any Unicode.", .required = true, .max = CLIPBOARD_MAX,
	  .may_hold_nul = true },
	{ 0 },
};

/* Bytes that are not UTF-8 grow on the way, so the display alone holds this to the limit. */
static const struct param clipboard_results[] = {
	{ "text", PARAM_TEXT, "Empty if the clipboard holds no text.", .required = true,
	  .may_hold_nul = true },
	{ 0 },
};

static const struct param window_members[] = {
	{ "id", PARAM_INTEGER, "For `window.focus` and `window.close`.", .required = true },
	{ "title", PARAM_TEXT, "Its first 512 bytes.", .required = true, .may_hold_nul = true },
	{ "rect", PARAM_LIST, "`[x, y, w, h]`, with its title bar and border.", .required = true,
	  .min = 4, .max = 4, .inner = PARAM_OF(.type = PARAM_INTEGER) },
	{ "focused", PARAM_BOOLEAN, "Whether keys go to it.", .required = true },
	{ 0 },
};

static const struct param window_list_results[] = {
	{ "windows", PARAM_LIST, "The topmost first.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = window_members) },
	{ 0 },
};

static const struct param window_params[] = {
	{ "id", PARAM_INTEGER, "From `window.list`.", .required = true, .min = 1,
	  .max = UINT32_MAX },
	{ 0 },
};

static int program_prepare(struct call *call, struct fault *fault)
{
	(void)fault;
	call->work_ms = PROGRAM_WORK_MS;
	return 0;
}

#define INPUT_METHOD                                                                        \
	.ticket_roles = ROLE_AGENT | ROLE_CONTROL, .scope = SCOPE_SCREEN, .is_input = true, \
	.is_action = true, .worker = WORKER_DISPLAY

/* Where an action without a point took place is for its event, and no part of its result. */
static const struct param pointer_results[] = { POINT_PARAMS(false), { 0 } };

static int pointer_finish(const struct call *call, json_t *result, const uint8_t *tail, size_t size,
			  struct fault *fault)
{
	(void)call;
	(void)tail;
	(void)size;
	(void)fault;
	return json_object_clear(result);
}

#define AT_POINTER .worker_results = pointer_results, .finish = pointer_finish

const struct method methods_input[] = {
	{
		.name = "mouse.move",
		.doc = "Move the pointer.",
		INPUT_METHOD,
		.params = move_params,
		.results = point,
		.prepare = mouse_prepare,
	},
	{
		.name = "mouse.position",
		.doc = "Say where the pointer is.",
		INPUT_METHOD,
		.only_looks = true,
		.results = point,
	},
	{
		.name = "mouse.click",
		.doc = "Click at a point, or where the pointer is.",
		INPUT_METHOD,
		AT_POINTER,
		.params = click_params,
		.prepare = mouse_prepare,
	},
	{
		.name = "mouse.down",
		.doc = "Press a button, and leave it down.",
		INPUT_METHOD,
		AT_POINTER,
		.params = button_params,
		.prepare = mouse_prepare,
	},
	{
		.name = "mouse.up",
		.doc = "Release a button.",
		INPUT_METHOD,
		AT_POINTER,
		.params = button_params,
		.prepare = mouse_prepare,
	},
	{
		.name = "mouse.drag",
		.doc = "Press a button, move along a path, and release it.",
		INPUT_METHOD,
		.params = drag_params,
		.prepare = mouse_prepare,
	},
	{
		.name = "mouse.scroll",
		.doc = "Turn the wheel at a point, or where the pointer is.",
		INPUT_METHOD,
		AT_POINTER,
		.params = scroll_params,
		.prepare = scroll_prepare,
	},
	{
		.name = "keyboard.type",
		.doc = "Type text, as real key events.",
		INPUT_METHOD,
		.awaits_page = true,
		.params = type_params,
		.prepare = type_prepare,
	},
	{
		.name = "keyboard.press",
		.doc = "Press and release keys.",
		INPUT_METHOD,
		.awaits_page = true,
		.params = press_params,
		.prepare = press_prepare,
	},
	{
		.name = "keyboard.down",
		.doc = "Press a key, and leave it down.",
		INPUT_METHOD,
		.params = key_params,
		.prepare = program_prepare,
	},
	{
		.name = "keyboard.up",
		.doc = "Release a key.",
		INPUT_METHOD,
		.params = key_params,
		.prepare = program_prepare,
	},
	{
		.name = "clipboard.get",
		.doc = "Read the text on the clipboard.",
		INPUT_METHOD,
		.only_looks = true,
		.results = clipboard_results,
		.prepare = program_prepare,
	},
	{
		.name = "clipboard.set",
		.doc = "Put text on the clipboard.",
		INPUT_METHOD,
		.params = clipboard_text,
	},
	{
		.name = "window.list",
		.doc = "List the windows.",
		INPUT_METHOD,
		.only_looks = true,
		.results = window_list_results,
	},
	{
		.name = "window.focus",
		.doc = "Raise a window, and send keys to it.",
		INPUT_METHOD,
		.params = window_params,
		.prepare = program_prepare,
	},
	{
		.name = "window.close",
		.doc = "Close a window, as its close button does.",
		INPUT_METHOD,
		.params = window_params,
		.prepare = program_prepare,
	},
	{ 0 },
};
