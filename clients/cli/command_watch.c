#include <string.h>

#include "clients/cli/browser.h"
#include "clients/cli/environment.h"
#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/node.h"
#include "common/own.h"
#include "common/text.h"

static const struct option_spec options[] = {
	{ "control", 0, OPTION_FLAG, NULL, "The URL that can also take control of the session." },
	{ "no-open", 0, OPTION_FLAG, NULL, "Only print the URL." },
	COMMAND_OPTION_JSON,
	{ 0 },
};

static bool wants_control(const struct invocation *invocation)
{
	return field_is_true(invocation->options, "control");
}

static const char *url_field(const struct invocation *invocation)
{
	return wants_control(invocation) ? "control_url" : "watch_url";
}

/* The manager shows its URLs to the token only, but a person's ticket makes one by itself. */
static char *url_from_ticket(const struct client *client, bool needs_control)
{
	const char *role = client->ticket_role;

	/* An agent's ticket runs commands, which nobody expects of a link to watch with. */
	if (!role ||
	    ((needs_control || !text_after(role, "view.")) && !text_after(role, "control.")))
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

	const char *given = field_text(answer.result, url_field(invocation));
	char *url = given ? must_strdup(given)
			  : url_from_ticket(&invocation->client, wants_control(invocation));
	if (!url)
		return fault_set(&invocation->fault, FAULT_FORBIDDEN,
				 "This ticket is not for %s; set DESKBOX_TOKEN to the token "
				 "or to a %s ticket.",
				 wants_control(invocation) ? "taking control" : "watching",
				 wants_control(invocation) ? "control" : "view");
	*ret = url;
	return 0;
}

/* page names the file that leads the browser there. Takes result, which is for --json. */
static int show(struct invocation *invocation, const char *url, const char *page, json_t *result)
{
	AUTO_JSON json_t *owned = result;

	if (field_is_true(invocation->options, "json"))
		return output_json(owned, &invocation->fault);

	/* If no browser opens, the printed URL serves. */
	if (browser_is_wanted() && !field_is_true(invocation->options, "no-open"))
		(void)browser_open(url, page);
	return output_line(url, &invocation->fault);
}

static int watch_one(struct invocation *invocation)
{
	AUTO_FREE char *url = NULL;

	int r = find_url(invocation, &url);
	if (r < 0)
		return r;

	AUTO_FREE char *page = must_format("deskbox-%s", invocation->session);
	return show(invocation, url, page,
		    json_pack("{ss ss}", "id", invocation->session, url_field(invocation), url));
}

/* Without --public-url, the manager's own URL lacks what a proxy in between has added. */
static char *console_url(const struct url *ours, const json_t *result)
{
	const char *given = field_text(result, "url");

	if (given && !ours->prefix[0] && (!ours->tls || text_after(given, "https://")))
		return must_strdup(given);

	AUTO_FREE char *base = url_format(ours);
	const char *node = strstr(base, NODE_PATH_PREFIX) ? NULL : field_text(result, "node");
	return must_format("%s%s%s/#code=%s", base, node ? NODE_PATH_PREFIX : "", node ?: "",
			   field_text(result, "code"));
}

static int watch_all(struct invocation *invocation)
{
	AUTO_ANSWER struct client_answer answer = { 0 };
	struct client_request request = { .method = "console.code" };

	int r = client_call(&invocation->client, &request, &answer, &invocation->fault);
	if (r < 0)
		return r;

	if (!field_text(answer.result, "code"))
		return fault_set(&invocation->fault, FAULT_INTERNAL, "The manager gave no code.");

	AUTO_FREE char *url = console_url(&invocation->client.endpoint.url, answer.result);
	return show(invocation, url, "deskbox", json_pack("{ss}", "url", url));
}

static int run(struct invocation *invocation)
{
	int r = invocation_find_manager(invocation);
	if (r < 0)
		return r;

	if (field_exists(invocation->options, "session") || environment_get("DESKBOX_SESSION") ||
	    invocation->client.ticket_role || wants_control(invocation))
		return watch_one(invocation);
	return watch_all(invocation);
}

const struct command command_watch = {
	.name = "watch",
	.summary = "Print the URL at which a person can watch a session, or all of them.",
	.usage = "[ID]",
	.details =
		"On a terminal with a display, it also opens in your browser. Whoever has the URL\n"
		"can see the screen.\n\n"
		"With no ID it is the page of all sessions, which also creates and destroys them.\n"
		"That URL signs one tab in, and has to be opened within a minute.\n",
	.example = "deskbox watch 3f2a\ndeskbox watch\n",
	.options = options,
	.takes_session = true,
	.run = run,
};
