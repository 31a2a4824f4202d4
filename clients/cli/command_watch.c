#include "clients/cli/browser.h"
#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

static const struct option_spec options[] = {
	{ "no-open", 0, OPTION_FLAG, NULL, "Only print the URL." },
	COMMAND_OPTION_JSON,
	{ 0 },
};

/* The manager shows its URLs to the token only, but a person's ticket makes one by itself. */
static char *url_from_ticket(const struct client *client)
{
	const char *role = client->ticket_role;

	/* An agent's ticket runs commands, which nobody expects of a link to watch with. */
	if (!role || (!text_after(role, "view.") && !text_after(role, "control.")))
		return NULL;

	AUTO_FREE char *base = url_format(&client->endpoint.url);
	return must_format("%s/v1/sessions/%s/watch#ticket=%s", base, client->ticket_session,
			   client->endpoint.token);
}

/* The caller frees *ret. */
static int find_url(struct invocation *invocation, char **ret)
{
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = invocation_call(invocation, "session.get", NULL, &answer);
	if (r < 0)
		return r;
	if (text_equal(field_text(answer.result, "kind"), "shell"))
		return fault_set(&invocation->fault, FAULT_UNSUPPORTED,
				 "A shell session has no screen to watch.");

	const char *given = field_text(answer.result, "watch_url");
	char *url = given ? must_strdup(given) : url_from_ticket(&invocation->client);
	if (!url)
		return fault_set(&invocation->fault, FAULT_FORBIDDEN,
				 "This ticket is not for watching; set DESKBOX_TOKEN to the token "
				 "or to a view ticket.");
	*ret = url;
	return 0;
}

static int run(struct invocation *invocation)
{
	AUTO_FREE char *url = NULL;

	int r = find_url(invocation, &url);
	if (r < 0)
		return r;

	if (field_is_true(invocation->options, "json")) {
		AUTO_JSON json_t *result =
			json_pack("{ss ss}", "id", invocation->session, "watch_url", url);

		return output_json(result, &invocation->fault);
	}

	/* If no browser opens, the printed URL serves. */
	if (browser_is_wanted() && !field_is_true(invocation->options, "no-open")) {
		AUTO_FREE char *name = must_format("deskbox-%s", invocation->session);

		(void)browser_open(url, name);
	}
	return output_line(url, &invocation->fault);
}

const struct command command_watch = {
	.name = "watch",
	.summary = "Print the URL at which a person can watch a session.",
	.usage = "[ID]",
	.details =
		"On a terminal with a display, it also opens in your browser. Whoever has the URL\n"
		"can see the screen.\n",
	.example = "deskbox watch 3f2a\n",
	.options = options,
	.takes_session = true,
	.run = run,
};
