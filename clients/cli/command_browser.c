/* The session's browser: opening a page, reading it, and printing it. */
#include <string.h>

#include "clients/cli/output.h"
#include "clients/cli/picture.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"

#define PDF_DEFAULT_PATH "page.pdf"

/* clang-format off */
#define BROWSER_OPTIONS \
	{ "tab", 0, OPTION_TEXT, "TAB", "Such as tab_3. By default the active one." }, \
	{ "timeout", 't', OPTION_NUMBER, "SECONDS", "How long it may take. Default 30." }, \
	COMMAND_OPTION_JSON
/* clang-format on */

/* The caller owns it. names ends with NULL. */
static json_t *params_from_options(const struct invocation *invocation, const char *const *names)
{
	json_t *params = json_object();

	invocation_pass(invocation, "tab", params, "tab");
	invocation_pass_timeout(invocation, params);
	for (; *names; names++)
		invocation_pass(invocation, *names, params, *names);
	return params;
}

/* Returns the exit status. */
static int report_trouble(const json_t *result)
{
	const json_t *dialog = json_object_get(result, "dialog");
	json_int_t status = field_integer(result, "status");
	const json_t *host;
	size_t i;

	json_array_foreach(json_object_get(result, "blocked"), i, host)
		log_line("The session was not allowed to reach %s.", json_string_value(host));
	if (field_is_true(result, "download"))
		log_line("That is a download, so the tab keeps its page.");
	else if (dialog)
		log_line("A dialog is open: %s", field_text(dialog, "message"));
	else if (!field_is_true(result, "loaded"))
		log_line("The page is still loading.");
	if (status >= 400)
		log_line("The answer has the HTTP status %lld.", status);
	return status >= 400 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int open_run(struct invocation *invocation)
{
	AUTO_JSON json_t *params = params_from_options(invocation, (const char *[]){ NULL });
	AUTO_ANSWER struct client_answer answer = { 0 };
	bool new_tab = field_is_true(invocation->options, "new-tab");

	if (new_tab && field_exists(params, "tab"))
		return invocation_refuse("Give --tab or --new-tab, not both.");
	json_object_set_new(params, "url", json_string(invocation_word(invocation, 0)));

	int r = invocation_call(invocation, new_tab ? "browser.open" : "browser.navigate",
				take_ptr(&params), &answer);
	if (r < 0)
		return r;

	AUTO_FREE char *line = must_format("%s %s %s", field_text(answer.result, "tab") ?: "",
					   field_text(answer.result, "url") ?: "",
					   field_text(answer.result, "title") ?: "");
	r = field_is_true(invocation->options, "json")
		    ? output_json(answer.result, &invocation->fault)
		    : output_line(line, &invocation->fault);
	return r ?: report_trouble(answer.result);
}

static const struct option_spec open_options[] = {
	{ "new-tab", 'n', OPTION_FLAG, NULL, "Open it in a new tab." },
	BROWSER_OPTIONS,
	{ 0 },
};

const struct command command_open = {
	.name = "open",
	.summary = "Load a page in the browser, and print its tab, address and title.",
	.usage = "[ID] URL",
	.details = "It fails if the page's HTTP status is 400 or more.\n",
	.example = "deskbox open example.com\n"
		   "deskbox open --new-tab localhost:3000\n",
	.options = open_options,
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = open_run,
};

/* Keeps line ends and tabs, and escapes whatever else a terminal might act on. */
static int print_lines(const json_t *string, struct fault *fault)
{
	AUTO_BUFFER struct buffer out = { 0 };
	const char *text = json_string_value(string) ?: "";
	size_t size = json_string_length(string);
	int r = 0;

	for (size_t start = 0, at = 0; start < size && r == 0; start = ++at) {
		while (at < size && text[at] != '\n' && text[at] != '\t')
			at++;
		r = text_append_escaped(&out, text + start, at - start)
			    ?: buffer_append(&out, at < size ? text + at : "\n", 1);
	}
	if (r < 0)
		return fault_errno(fault, r, "Cannot keep the text");
	return output_bytes(STDOUT_FILENO, &out, fault);
}

static int read_run(struct invocation *invocation)
{
	AUTO_JSON json_t *params =
		params_from_options(invocation, (const char *[]){ "filter", "ref", "depth", NULL });
	AUTO_ANSWER struct client_answer answer = { 0 };
	bool plain = field_is_true(invocation->options, "text");

	int r = invocation_call(invocation, plain ? "browser.text" : "browser.read",
				take_ptr(&params), &answer);
	if (r < 0)
		return r;
	if (field_is_true(invocation->options, "json"))
		return output_json(answer.result, &invocation->fault);
	return print_lines(json_object_get(answer.result, "text"), &invocation->fault);
}

static const struct option_spec read_options[] = {
	{ "filter", 0, OPTION_TEXT, "WHICH", "interactive or all." },
	{ "ref", 0, OPTION_TEXT, "REF", "Only this element, such as ref_7, and what is in it." },
	{ "depth", 0, OPTION_INTEGER, "N", "Only so many levels." },
	{ "text", 0, OPTION_FLAG, NULL, "Print the page's plain text instead." },
	BROWSER_OPTIONS,
	{ 0 },
};

const struct command command_read = {
	.name = "read",
	.summary = "Print the browser's page as a tree, with refs to act on.",
	.usage = "[ID]",
	.example = "deskbox read --filter interactive\n"
		   "deskbox read --text >page.txt\n",
	.options = read_options,
	.takes_session = true,
	.run = read_run,
};

static int pdf_run(struct invocation *invocation)
{
	AUTO_JSON json_t *params = params_from_options(
		invocation, (const char *[]){ "paper", "landscape", "pages", NULL });
	AUTO_ANSWER struct client_answer answer = { 0 };
	const char *path = field_text(invocation->options, "output") ?: PDF_DEFAULT_PATH;

	return picture_check_path(invocation, path)
		?: invocation_call(invocation, "browser.pdf", take_ptr(&params), &answer)
		?: picture_deliver_to(invocation, &answer, path);
}

static const struct option_spec pdf_options[] = {
	{ "output", 'o', OPTION_TEXT, "FILE", "Default " PDF_DEFAULT_PATH "; - for stdout." },
	{ "paper", 0, OPTION_TEXT, "NAME", "letter (the default), or a4." },
	{ "landscape", 0, OPTION_FLAG, NULL, "Turn the paper sideways." },
	{ "pages", 0, OPTION_TEXT, "LIST", "Only these, such as 1-3,5." },
	BROWSER_OPTIONS,
	{ 0 },
};

const struct command command_pdf = {
	.name = "pdf",
	.summary = "Save the browser's page as a PDF, and print the file's name.",
	.usage = "[ID]",
	.example = "deskbox pdf --paper a4 -o invoice.pdf\n",
	.options = pdf_options,
	.takes_session = true,
	.run = pdf_run,
};
