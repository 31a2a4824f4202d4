#include <poll.h>
#include <string.h>
#include <time.h>

#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"

#define FOLLOW_INTERVAL_MS 200

/* Fixed columns, since a log that is followed cannot be measured first. */
#define ROW_FORMAT "%-8s  %-7s  %-32s  %9s  %9s  %s"

static const struct option_spec options[] = {
	{ "after", 0, OPTION_INTEGER, "SEQ", "Only the entries after this one." },
	{ "follow", 'f', OPTION_FLAG, NULL, "Go on with new entries, until the session ends." },
	{ "as-rules", 0, OPTION_FLAG, NULL, "Print what was allowed, as a file for --allow-file." },
	{ "json", 0, OPTION_FLAG, NULL, "Print JSON; with --follow, one line for each entry." },
	{ 0 },
};

static int print_row(const json_t *entry, struct fault *fault)
{
	AUTO_FREE char *host = must_format("%s:%lld", field_text(entry, "host") ?: "-",
					   field_integer(entry, "port"));
	AUTO_FREE char *sent = must_format("%lld", field_integer(entry, "sent"));
	AUTO_FREE char *received = must_format("%lld", field_integer(entry, "received"));
	time_t seconds = (time_t)field_number(entry, "time");
	char clock[sizeof("00:00:00")] = "-";
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(clock, sizeof(clock), "%H:%M:%S", &local);

	AUTO_FREE char *row = must_format(ROW_FORMAT, clock, field_text(entry, "verdict") ?: "-",
					  host, sent, received, field_text(entry, "reason") ?: "-");
	return output_line(row, fault);
}

static int print_heading(struct fault *fault)
{
	AUTO_FREE char *row =
		must_format(ROW_FORMAT, "TIME", "VERDICT", "HOST", "SENT", "RECEIVED", "REASON");

	return output_line(row, fault);
}

static int print_entries(struct invocation *invocation, const json_t *entries)
{
	bool as_json = field_is_true(invocation->options, "json");
	int r = 0;

	for (size_t i = 0; i < json_array_size(entries) && r == 0; i++)
		r = (as_json ? output_json_line : print_row)(json_array_get(entries, i),
							     &invocation->fault);
	return r;
}

static int print_rules(const json_t *entries, struct fault *fault)
{
	AUTO_JSON json_t *printed = json_object();
	int r = 0;

	for (size_t i = 0; i < json_array_size(entries) && r == 0; i++) {
		const json_t *entry = json_array_get(entries, i);
		const char *host = field_text(entry, "host");
		json_int_t port = field_integer(entry, "port");

		if (!host || !text_equal(field_text(entry, "verdict"), "allowed"))
			continue;

		AUTO_FREE char *rule = port == 80 || port == 443
					       ? must_strdup(host)
					       : must_format("%s:%lld", host, port);
		if (!field_exists(printed, rule))
			r = output_line(rule, fault);
		json_object_set_new(printed, rule, json_true());
	}
	return r;
}

/* Moves *after past the entries that it gives. */
static int fetch(struct invocation *invocation, json_int_t *after, struct client_answer *ret)
{
	int r = invocation_call(invocation, "egress.log", json_pack("{sI}", "after", *after), ret);
	if (r < 0)
		return r;

	const json_t *entries = json_object_get(ret->result, "entries");
	size_t count = json_array_size(entries);
	if (count > 0)
		*after = field_integer(json_array_get(entries, count - 1), "seq");
	if (field_integer(ret->result, "dropped") > 0)
		log_line("%lld older entries have left the log, and are missing here.",
			 field_integer(ret->result, "dropped"));
	return 0;
}

static int follow(struct invocation *invocation, json_int_t after)
{
	for (;;) {
		AUTO_ANSWER struct client_answer answer = { 0 };

		poll(NULL, 0, FOLLOW_INTERVAL_MS);

		/* A call is lost with a proxy that dies under it, and the next one finds the log.
		 */
		int r = fetch(invocation, &after, &answer);
		if (r < 0 && invocation->fault.kind == FAULT_INTERNAL)
			r = fetch(invocation, &after, &answer);
		if (r < 0)
			return invocation->fault.kind == FAULT_SESSION_ENDED ? 0 : r;

		r = print_entries(invocation, json_object_get(answer.result, "entries"));
		if (r < 0)
			return r;
	}
}

static int run(struct invocation *invocation)
{
	bool follows = field_is_true(invocation->options, "follow");
	bool as_json = field_is_true(invocation->options, "json");
	bool as_rules = field_is_true(invocation->options, "as-rules");
	json_int_t after = field_integer(invocation->options, "after");
	AUTO_ANSWER struct client_answer answer = { 0 };

	if (as_rules && (follows || as_json))
		return invocation_refuse("--as-rules goes with neither --follow nor --json.");

	int r = fetch(invocation, &after, &answer);
	if (r < 0)
		return r;

	const json_t *entries = json_object_get(answer.result, "entries");
	if (as_rules)
		return print_rules(entries, &invocation->fault);
	if (as_json && !follows)
		return output_json(answer.result, &invocation->fault);

	r = as_json ? 0 : print_heading(&invocation->fault);
	if (r == 0)
		r = print_entries(invocation, entries);
	return r == 0 && follows ? follow(invocation, after) : r;
}

const struct command command_egress = {
	.name = "egress",
	.summary = "Show what a session tried to reach, and what was decided.",
	.usage = "[ID]",
	.example = "deskbox egress 3f2a --follow\n"
		   "deskbox egress 3f2a --as-rules >rules.txt\n",
	.options = options,
	.takes_session = true,
	.run = run,
};
