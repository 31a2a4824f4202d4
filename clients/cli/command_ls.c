#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "clients/cli/roster.h"
#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

/* Keeps a time from the manager within what an int can count. */
#define SECONDS_SHOWN_MAX 1e9

static json_t *text_cell(const json_t *session, const char *name)
{
	const char *text = field_text(session, name);

	return json_string(text ? text : "-");
}

static json_t *screen_cell(const json_t *session)
{
	json_int_t width = field_integer(session, "width");

	if (width == 0 || text_equal(field_text(session, "kind"), "shell"))
		return json_string("-");
	return json_sprintf("%lldx%lld", width, field_integer(session, "height"));
}

static json_t *time_left_cell(const json_t *session)
{
	if (!json_is_number(json_object_get(session, "expires_at")))
		return json_string("-");

	double left = field_number(session, "expires_at") - loop_wall_time();
	int seconds = left < 0 ? 0 : (int)(left < SECONDS_SHOWN_MAX ? left : SECONDS_SHOWN_MAX);

	if (seconds < 60)
		return json_sprintf("%ds", seconds);
	if (seconds < 3600)
		return json_sprintf("%dm", seconds / 60);
	return json_sprintf("%dh%02dm", seconds / 3600, seconds / 60 % 60);
}

static json_t *make_row(const json_t *session)
{
	return json_pack("[oooooo]", text_cell(session, "id"), text_cell(session, "kind"),
			 text_cell(session, "state"), screen_cell(session), time_left_cell(session),
			 output_format_labels(json_object_get(session, "labels")));
}

static int print_table(const json_t *sessions, struct fault *fault)
{
	return output_table(
		json_pack("[ssssss]", "ID", "KIND", "STATE", "SCREEN", "LEFT", "LABELS"), sessions,
		make_row, fault);
}

static int run(struct invocation *invocation)
{
	struct fault *fault = &invocation->fault;
	AUTO_JSON json_t *sessions = NULL;

	int silent_count =
		invocation_find_manager(invocation)
			?: roster_list(&invocation->client, invocation->words, &sessions, fault);
	if (silent_count < 0)
		return silent_count;

	AUTO_JSON json_t *result = json_pack("{sO}", "sessions", sessions);
	int r = field_is_true(invocation->options, "json") ? output_json(result, fault)
							   : print_table(sessions, fault);
	return r == 0 && silent_count > 0 ? EXIT_FAILURE : r;
}

const struct command command_ls = {
	.name = "ls",
	.summary = "List the sessions.",
	.usage = "[NODE...]",
	.details =
		"In a fleet, name the nodes here or in DESKBOX_NODES. A name is reached through\n"
		"DESKBOX_URL, and a URL directly. If one does not answer, the others are listed\n"
		"and the status is 1.\n",
	.example = "deskbox ls --json | jq -r '.sessions[].id'\n"
		   "deskbox ls node-1 node-2 node-3\n",
	.options = (const struct option_spec[]){ COMMAND_OPTION_JSON, { 0 } },
	.words_max = COMMAND_WORDS_ANY,
	.run = run,
};
