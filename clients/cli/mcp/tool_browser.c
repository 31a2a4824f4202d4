/* The MCP tool `browser`: pages as text, and their elements by ref. */
#include "clients/cli/mcp/screen.h"
#include "clients/cli/mcp/step.h"
#include "common/field.h"

static void act(struct mcp_job *job)
{
	bool wants_picture = field_is_true(job->params, "screenshot");

	json_object_del(job->params, "screenshot");
	mcp_step(job, job->action->method, json_incref(job->params), wants_picture);
}

/* The action's name is a flag of browser.navigate. */
static void travel(struct mcp_job *job)
{
	json_object_set_new(job->params, job->action->name, json_true());
	act(job);
}

static void on_read(struct mcp_job *job, struct client_answer *answer)
{
	const json_t *text = json_object_get(answer->result, "text");

	if (json_string_length(text) == 0)
		mcp_content_say(&job->content, "[There is nothing to read.]");
	mcp_content_quote(&job->content, json_string_value(text), json_string_length(text));
	mcp_job_end(job);
}

static void read_page(struct mcp_job *job)
{
	json_object_set_new(job->params, "max_chars", json_integer(MCP_EXCERPT_SIZE));
	mcp_job_call(job, job->action->method, json_incref(job->params), on_read);
}

static void on_found(struct mcp_job *job, struct client_answer *answer)
{
	const json_t *match;
	size_t i;

	json_array_foreach(json_object_get(answer->result, "matches"), i, match)
		mcp_screen_show_rect(mcp_screen_of(job), json_object_get(match, "rect"));
	mcp_content_show(&job->content, answer->result);
	mcp_job_end(job);
}

static void find(struct mcp_job *job)
{
	mcp_job_call(job, job->action->method, json_incref(job->params), on_found);
}

/* clang-format off */
static const struct mcp_param params[] = {
	{ "url", MCP_TEXT, "A URL, a host name, or the path of a file in the sandbox.", NULL },
	{ "ref", MCP_TEXT, "An element, such as ref_7, from read or find. It lasts until its page is left.", NULL },
	{ "query", MCP_TEXT, "A few words, such as: search button.", NULL },
	{ "filter", MCP_TEXT, "interactive: the controls of the whole page. all: the whole page. Without it, what is in view.", "interactive all" },
	{ "offset", MCP_INTEGER, "Where to go on, as the end of a cut answer says.", NULL },
	{ "value", MCP_VALUE, "The text of a field or of an option, or true or false for a check box.", NULL },
	{ "paths", MCP_TEXTS, "Absolute paths of files in the sandbox.", NULL },
	{ "button", MCP_TEXT, "Default left.", "left right middle" },
	{ "count", MCP_INTEGER, "2 for a double click.", NULL },
	{ "modifiers", MCP_TEXT, "Keys to hold meanwhile, such as ctrl.", NULL },
	{ "expression", MCP_TEXT, "JavaScript, as the console takes it. A promise is awaited.", NULL },
	{ "tab", MCP_TEXT, "A tab, such as tab_3.", NULL },
	{ "accept", MCP_BOOLEAN, "True for OK, false for Cancel.", NULL },
	{ "text", MCP_TEXT, "The answer to a prompt.", NULL },
	{ "after", MCP_INTEGER, "Only the entries with a greater seq.", NULL },
	{ "screenshot", MCP_BOOLEAN, "Also return a screenshot.", NULL },
	{ 0 },
};

static const struct mcp_action actions[] = {
	{ "navigate", "url", "screenshot", "Load a page.", act, "browser.navigate" },
	{ "back", "", "screenshot", "Go back.", travel, "browser.navigate" },
	{ "forward", "", "screenshot", "Go forward.", travel, "browser.navigate" },
	{ "reload", "", "screenshot", "Load the page again.", travel, "browser.navigate" },
	{ "read", "", "filter ref offset", "The page as a tree, with a ref on each usable element.", read_page, "browser.read" },
	{ "text", "", "offset", "The whole page as plain text.", read_page, "browser.text" },
	{ "find", "query", "", "Matching elements, with their refs and screenshot rectangles [x, y, w, h].", find, "browser.find" },
	{ "click", "ref", "button count modifiers screenshot", "Click an element.", act, "browser.click" },
	{ "hover", "ref", "screenshot", "Point at it.", act, "browser.hover" },
	{ "scroll_to", "ref", "screenshot", "Bring it into view.", act, "browser.scroll_to" },
	{ "fill", "ref value", "screenshot", "Set a field, a select or a check box.", act, "browser.fill" },
	{ "upload", "ref paths", "screenshot", "Give files to a file input.", act, "browser.upload" },
	{ "eval", "expression", "", "Run JavaScript in the page.", mcp_job_pass, "browser.eval" },
	{ "dialog", "accept", "text screenshot", "Answer an alert, confirm or prompt.", act, "browser.dialog" },
	{ "tabs", "", "", "List the tabs.", mcp_job_pass, "browser.tabs" },
	{ "open", "", "url screenshot", "Open a new tab.", act, "browser.open" },
	{ "switch", "tab", "screenshot", "Bring a tab to the front.", act, "browser.switch" },
	{ "close", "", "tab screenshot", "Close a tab.", act, "browser.close" },
	{ "console", "", "after", "The page's console messages.", mcp_job_pass, "browser.console" },
	{ "network", "", "after", "The page's requests.", mcp_job_pass, "browser.network" },
	{ "downloads", "", "after", "Downloads, and their paths.", mcp_job_pass, "browser.downloads" },
	{ "restart", "", "screenshot", "Restart a browser that is stuck.", act, "browser.restart" },
	{ 0 },
};
/* clang-format on */

const struct mcp_tool mcp_tool_browser = {
	.name = "browser",
	.help = "Use the sandbox's browser by its pages' structure, in the tab that is in front. "
		"Get refs from read or find, and act on them. An action waits until the page has "
		"settled. To press keys, use the tool `computer`.",
	.params = params,
	.actions = actions,
	.needs_screen = true,
	.takes_turns = true,
};
