#include "clients/cli/creation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"

static const struct option_spec options[] = {
	{ "kind", 0, OPTION_TEXT, "KIND",
	  "desktop (the default), headless for the page alone, or shell." },
	CREATION_OPTIONS,
	COMMAND_OPTION_JSON,
	{ 0 },
};

static int run(struct invocation *invocation)
{
	const char *url = invocation_word(invocation, 0);
	AUTO_JSON json_t *params = json_pack("{ss*}", "url", url);
	AUTO_ANSWER struct client_answer answer = { 0 };

	if (url && field_exists(invocation->options, "url"))
		return invocation_refuse("Give the URL once: as a word, or with --url.");

	int r = creation_call(invocation, params, &answer);
	if (r != 0)
		return r;
	if (field_is_true(invocation->options, "json"))
		return output_json(answer.result, &invocation->fault);

	const char *watch_url = field_text(answer.result, "watch_url");
	const char *cdp_url = field_text(answer.result, "cdp_url");
	r = output_line(invocation->session, &invocation->fault);
	if (watch_url)
		log_line("Watch it at %s", watch_url);
	if (cdp_url)
		log_line("Connect Playwright or Puppeteer to %s", cdp_url);
	return r;
}

const struct command command_create = {
	.name = "create",
	.summary = "Start a session, and print its id once it is ready.",
	.usage = "[URL]",
	.details = "A session has no network until --allow names hosts. A RULE is example.com,\n"
		   "*.example.com or *, with an optional :PORT. The watch and CDP URLs go to\n"
		   "standard error.\n",
	.example = "id=$(deskbox create --allow example.com https://example.com)\n"
		   "deskbox create --kind shell --memory 512 --label job=build\n",
	.options = options,
	.words_max = 1,
	.run = run,
};
