/* Making a session's tickets, and taking them back. */
#include <string.h>

#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

static const struct option_spec ticket_options[] = {
	{ "ttl", 0, OPTION_NUMBER, "SECONDS", "Expire after this long. Default with the session." },
	{ 0 },
};

static int ticket_run(struct invocation *invocation)
{
	AUTO_ANSWER struct client_answer answer = { 0 };
	json_t *params = json_pack("{ss}", "role", invocation_word(invocation, 0));

	invocation_pass(invocation, "ttl", params, "ttl_s");

	int r = invocation_call(invocation, "session.ticket", params, &answer);
	return r ?: output_line(field_text(answer.result, "ticket") ?: "", &invocation->fault);
}

const struct command command_ticket = {
	.name = "ticket",
	.summary = "Print a credential for one session and one role.",
	.usage = "[ID] view|control|agent",
	.example = "DESKBOX_TOKEN=$(deskbox ticket 3f2a agent --ttl 600) ./my-agent\n",
	.options = ticket_options,
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = ticket_run,
};

static const struct option_spec revoke_options[] = {
	{ "all", 0, OPTION_FLAG, NULL, "Revoke every ticket that the session has given out." },
	{ 0 },
};

static json_t *find_ticket(const char *text)
{
	const char *mark = strstr(text, "ticket=");
	const char *ticket = mark ? mark + strlen("ticket=") : text;

	return text_to_json(ticket, strcspn(ticket, "&\r\n"));
}

/* A lone word is left to the command, and here it can only be the session. */
static int revoke_all(struct invocation *invocation)
{
	json_t *word = json_array_get(invocation->words, 0);

	if (word &&
	    (field_exists(invocation->options, "session") || strchr(json_string_value(word), '.')))
		return invocation_refuse("Give either a ticket or --all.");
	if (word)
		json_object_set(invocation->options, "session", word);
	return invocation_call(invocation, "session.revoke", json_pack("{sb}", "all", true), NULL);
}

static int revoke_run(struct invocation *invocation)
{
	AUTO_BUFFER struct buffer input = { 0 };
	const char *word = invocation_word(invocation, 0);

	if (field_is_true(invocation->options, "all"))
		return revoke_all(invocation);
	if (!word)
		return invocation_refuse("Give a ticket, or --all.");

	if (text_equal(word, "-")) {
		int r = invocation_read_input(invocation, &input);
		if (r < 0)
			return r;
		word = (const char *)input.data;
	}

	/* A ticket starts with its session's id. */
	json_t *ticket = find_ticket(word);
	const char *text = json_string_value(ticket);
	if (!field_exists(invocation->options, "session") && strchr(text, '.'))
		json_object_set_new(invocation->options, "session",
				    json_stringn(text, strcspn(text, ".")));
	return invocation_call(invocation, "session.revoke", json_pack("{so}", "ticket", ticket),
			       NULL);
}

const struct command command_revoke = {
	.name = "revoke",
	.summary = "Take a ticket back, and close its connections.",
	.usage = "[ID] [TICKET|URL|-]",
	.details = "A ticket names its own session. With - it is read from standard input.\n",
	.example = "deskbox revoke - <ticket.txt\ndeskbox revoke 3f2a --all\n",
	.options = revoke_options,
	.takes_session = true,
	.words_max = 1,
	.run = revoke_run,
};
