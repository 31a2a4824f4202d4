/* The MCP tool `computer`: the screen, the mouse and the keyboard. */
#include "clients/cli/mcp/screen.h"
#include "clients/cli/mcp/step.h"

/* With no method it only looks. */
static void act(struct mcp_job *job)
{
	struct fault fault;

	if (mcp_screen_map_params(mcp_screen_of(job), job->params, &fault) < 0)
		mcp_job_fail(job, &fault);
	else if (job->action->method)
		mcp_step(job, job->action->method, json_incref(job->params), true);
	else
		mcp_step_look(job);
}

/* clang-format off */
static const struct mcp_param params[] = {
	{ "x", MCP_INTEGER, "Pixels from the screenshot's left edge.", NULL },
	{ "y", MCP_INTEGER, "Pixels from the screenshot's top edge.", NULL },
	{ "button", MCP_TEXT, "Default left.", "left right middle back forward" },
	{ "count", MCP_INTEGER, "2 for a double click, 3 for a triple click.", NULL },
	{ "modifiers", MCP_TEXT, "Keys to hold meanwhile, such as ctrl+shift.", NULL },
	{ "path", MCP_POINTS, "Two or more points [x, y], from the press to the release.", NULL },
	{ "dx", MCP_INTEGER, "Wheel notches to the right; negative for left.", NULL },
	{ "dy", MCP_INTEGER, "Wheel notches down; negative for up. A notch is about 120 pixels.", NULL },
	{ "text", MCP_TEXT, "Any Unicode text.", NULL },
	{ "keys", MCP_TEXT, "A key or a chord, such as Enter, Page_Down or ctrl+shift+t; or several, with spaces between.", NULL },
	{ "repeat", MCP_INTEGER, "How many times to press the keys.", NULL },
	{ "hold_ms", MCP_INTEGER, "How many milliseconds the keys stay down.", NULL },
	{ "ms", MCP_INTEGER, "Milliseconds.", NULL },
	{ "region", MCP_INTEGERS, "[x, y, width, height] in the screenshot.", NULL },
	{ 0 },
};

static const struct mcp_action actions[] = {
	{ "screenshot", "", "", "Look at the screen.", act, NULL },
	{ "zoom", "region", "", "Look at a part of it, enlarged.", act, NULL },
	{ "click", "x y", "button count modifiers", "Click at a point.", act, "mouse.click" },
	{ "move", "x y", "modifiers", "Move the pointer, to hover.", act, "mouse.move" },
	{ "drag", "path", "button modifiers", "Press, move along the path, and release.", act, "mouse.drag" },
	{ "mouse_down", "x y", "button", "Press a button, and leave it down.", act, "mouse.down" },
	{ "mouse_up", "x y", "button", "Release it.", act, "mouse.up" },
	{ "scroll", "x y", "dx dy modifiers", "Turn the wheel over a point.", act, "mouse.scroll" },
	{ "type", "text", "", "Type where the focus is. A newline presses Enter.", act, "keyboard.type" },
	{ "key", "keys", "repeat hold_ms", "Press keys.", act, "keyboard.press" },
	{ "wait", "ms", "", "Pause, and then look.", act, "wait" },
	{ "get_clipboard", "", "", "Read the clipboard's text.", mcp_job_pass, "clipboard.get" },
	{ "set_clipboard", "text", "", "Put text on the clipboard.", mcp_job_pass, "clipboard.set" },
	{ 0 },
};
/* clang-format on */

const struct mcp_tool mcp_tool_computer = {
	.name = "computer",
	.help = "See the sandbox's screen, which shows a Chromium browser, and use its mouse and "
		"keyboard. Input waits until the screen has settled and returns a screenshot, so "
		"you need not ask for one afterwards. Coordinates are pixels of that screenshot. "
		"For web pages, the tool `browser` is cheaper and more exact.",
	.params = params,
	.actions = actions,
	.needs_screen = true,
	.takes_turns = true,
};
