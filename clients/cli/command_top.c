/* What each session uses of its limits. */
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "clients/cli/roster.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

/* A keeper averages the CPU since it was last asked, over at least half a second. */
#define SAMPLE_MS 600
#define INTERVAL_MIN_S 0.5
#define INTERVAL_MAX_S 3600

/* These undo themselves within a frame, so Ctrl-C leaves the terminal as it should be. */
#define FRAME_START "\033[H\033[2J\033[?7l"
#define FRAME_END "\033[?7h"

static const struct option_spec options[] = {
	{ "sort", 0, OPTION_TEXT, "COLUMN", "cpu (the default), memory, disk or pids." },
	{ "interval", 'n', OPTION_NUMBER, "SECONDS", "Between two tables. Default 2." },
	{ "once", 0, OPTION_FLAG, NULL, "Print one table, also on a terminal." },
	COMMAND_OPTION_JSON,
	{ 0 },
};

static const struct resource {
	const char *column;
	const char *key;
	int decimals;
} resources[] = {
	{ "cpu", "cpus", 2 },
	{ "memory", "memory_mb", 0 },
	{ "disk", "disk_mb", 0 },
	{ "pids", "pids", 0 },
};

static const json_t *amount(const json_t *session, const char *which,
			    const struct resource *resource)
{
	return json_object_get(json_object_get(session, which), resource->key);
}

static json_t *usage_cell(const json_t *session, const struct resource *resource)
{
	const json_t *used = amount(session, "usage", resource);
	const json_t *limit = amount(session, "limits", resource);
	AUTO_FREE char *text = json_is_number(used) ? must_format("%.*f", resource->decimals,
								  json_number_value(used))
						    : must_strdup("-");

	if (!json_is_number(limit))
		return json_sprintf("%s/-", text);
	return json_sprintf("%s/%.10g", text, json_number_value(limit));
}

static json_t *make_row(const json_t *session)
{
	json_t *row = json_pack("[ss]", field_text(session, "id") ?: "-",
				field_text(session, "state") ?: "-");

	for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
		json_array_append_new(row, usage_cell(session, &resources[i]));
	json_array_append_new(row, output_format_labels(json_object_get(session, "labels")));
	return row;
}

/* The largest first, and among equals the oldest. The caller owns *ret. */
static int list_sorted(struct invocation *invocation, const struct resource *by, json_t **ret)
{
	AUTO_JSON json_t *sessions = NULL;
	json_t *session;
	size_t i;

	int r = roster_list(&invocation->client, NULL, &sessions, &invocation->fault);
	if (r < 0)
		return r;

	*ret = json_array();
	json_array_foreach(sessions, i, session) {
		double used = json_number_value(amount(session, "usage", by));
		size_t at = i;

		while (at > 0 &&
		       json_number_value(amount(json_array_get(*ret, at - 1), "usage", by)) < used)
			at--;
		json_array_insert(*ret, at, session);
	}
	return 0;
}

static int format_table(struct buffer *out, const json_t *sessions, size_t count)
{
	AUTO_JSON json_t *rows = json_pack("[[sssssss]]", "ID", "STATE", "CPUS", "MEMORY(MiB)",
					   "DISK(MiB)", "PIDS", "LABELS");

	for (size_t i = 0; i < count; i++)
		json_array_append_new(rows, make_row(json_array_get(sessions, i)));
	return output_format_table(out, rows);
}

/* Fills the terminal and no more: its other lines are the count, the heading and the cursor's. */
static int format_frame(struct buffer *out, const json_t *sessions)
{
	size_t count = json_array_size(sessions);
	size_t shown = count;
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 3 &&
	    count > size.ws_row - 3U)
		shown = size.ws_row - 3U;

	AUTO_FREE char *head =
		must_format(FRAME_START "Sessions: %zu of %zu. Ctrl-C quits.\n", shown, count);
	return buffer_append(out, head, strlen(head)) ?: format_table(out, sessions, shown)
		       ?: buffer_append(out, FRAME_END, strlen(FRAME_END));
}

static int show(struct invocation *invocation, const struct resource *by, bool as_frame)
{
	AUTO_JSON json_t *sessions = NULL;
	AUTO_BUFFER struct buffer text = { 0 };

	int r = list_sorted(invocation, by, &sessions);
	if (r < 0)
		return r;
	if (field_is_true(invocation->options, "json")) {
		AUTO_JSON json_t *result = json_pack("{sO}", "sessions", sessions);

		return output_json(result, &invocation->fault);
	}
	r = as_frame ? format_frame(&text, sessions)
		     : format_table(&text, sessions, json_array_size(sessions));
	if (r < 0)
		return fault_errno(&invocation->fault, r, "Cannot lay out the table");
	return output_bytes(STDOUT_FILENO, &text, &invocation->fault);
}

/* So that the first table shows the present, and not the time since someone last looked. */
static int start_sample(struct invocation *invocation)
{
	AUTO_JSON json_t *sessions = NULL;

	int r = roster_list(&invocation->client, NULL, &sessions, &invocation->fault);
	if (json_array_size(sessions) > 0)
		poll(NULL, 0, SAMPLE_MS);
	return r < 0 ? r : 0;
}

static const struct resource *find_resource(const char *column)
{
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
		if (text_equal(resources[i].column, column))
			return &resources[i];
	return NULL;
}

static int run(struct invocation *invocation)
{
	const json_t *given = invocation->options;
	const struct resource *by = find_resource(field_text(given, "sort") ?: "cpu");
	double interval_s = field_exists(given, "interval") ? field_number(given, "interval") : 2;
	bool refreshes = isatty(STDOUT_FILENO) && !field_is_true(given, "once") &&
			 !field_is_true(given, "json");

	if (!by)
		return invocation_refuse("--sort takes cpu, memory, disk or pids.");
	if (interval_s < INTERVAL_MIN_S || interval_s > INTERVAL_MAX_S)
		return invocation_refuse("--interval takes %g to %d seconds.", INTERVAL_MIN_S,
					 INTERVAL_MAX_S);

	int r = invocation_find_manager(invocation) ?: start_sample(invocation);
	while (r == 0 && (r = show(invocation, by, refreshes)) == 0 && refreshes)
		poll(NULL, 0, (int)(interval_s * 1000));
	return r;
}

const struct command command_top = {
	.name = "top",
	.summary = "Show what each session uses of its limits.",
	.details =
		"Each cell is USED/LIMIT, with - for what this machine does not count or enforce.\n"
		"On a terminal the table is refreshed until Ctrl-C.\n",
	.example = "deskbox top --sort memory\n",
	.options = options,
	.run = run,
};
