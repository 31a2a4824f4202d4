/* Looking at a session's files. */
#include <time.h>

#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/filename.h"
#include "common/own.h"
#include "common/text.h"

/* A method whose answer comes in parts, and how to print one item of it. */
struct pager {
	const char *method;
	const char *list;
	const char *key; /* The member of the last item that asks for the next part. */
	char *(*format)(const json_t *item);
};

static char *name_of(const json_t *item, const char *key)
{
	return filename_unescape(field_text(item, key) ?: "");
}

static const char *suffix_of(const json_t *item)
{
	return text_equal(field_text(item, "type"), "directory") ? "/" : "";
}

static char *format_entry(const json_t *entry)
{
	AUTO_FREE char *name = name_of(entry, "name");
	AUTO_FREE char *target = name_of(entry, "target");
	double seconds = field_number(entry, "modified");
	time_t modified = seconds > -1e11 && seconds < 1e11 ? (time_t)seconds : 0;
	char when[32] = "";
	struct tm parts;

	if (localtime_r(&modified, &parts))
		strftime(when, sizeof(when), "%F %R", &parts);
	return must_format("%4llo %11lld  %s  %s%s%s%s", field_integer(entry, "mode"),
			   field_integer(entry, "size"), when, name, suffix_of(entry),
			   target[0] ? " -> " : "", target);
}

static char *format_change(const json_t *change)
{
	AUTO_FREE char *path = name_of(change, "path");

	return must_format("%-8s  %s%s", field_text(change, "change") ?: "", path,
			   text_equal(path, "/") ? "" : suffix_of(change));
}

static int print_items(struct invocation *invocation, const struct pager *pager,
		       const json_t *items)
{
	int r = 0;

	for (size_t i = 0; i < json_array_size(items) && r == 0; i++) {
		AUTO_FREE char *line = pager->format(json_array_get(items, i));

		r = output_line(line, &invocation->fault);
	}
	return r;
}

static int print_all(struct invocation *invocation, const struct pager *pager)
{
	AUTO_JSON json_t *params =
		json_pack("{ss}", "path", invocation_word(invocation, 0) ?: AGENT_HOME);

	invocation_pass(invocation, "recursive", params, "recursive");
	for (;;) {
		AUTO_ANSWER struct client_answer answer = { 0 };

		int r = invocation_call(invocation, pager->method, json_copy(params), &answer);
		if (r != 0)
			return r;

		const json_t *items = json_object_get(answer.result, pager->list);
		const json_t *last = json_array_get(items, json_array_size(items) - 1);

		r = print_items(invocation, pager, items);
		if (r < 0 || !field_is_true(answer.result, "truncated") ||
		    json_object_set(params, "after", json_object_get(last, pager->key)) < 0)
			return r;
	}
}

static int files_run(struct invocation *invocation)
{
	return print_all(invocation,
			 &(struct pager){ "file.list", "entries", "name", format_entry });
}

const struct command command_files = {
	.name = "files",
	.summary = "List a directory of a session, by default the home.",
	.usage = "[ID] [PATH]",
	.example = "deskbox files -r /home/agent/app\n",
	.options =
		(const struct option_spec[]){
			{ "recursive", 'r', OPTION_FLAG, NULL, "Also list all that is below it." },
			{ 0 },
		},
	.takes_session = true,
	.takes_path = true,
	.words_max = 1,
	.run = files_run,
};

static int changes_run(struct invocation *invocation)
{
	return print_all(invocation,
			 &(struct pager){ "file.changes", "changes", "path", format_change });
}

const struct command command_changes = {
	.name = "changes",
	.summary = "List the files that a session has added, modified or deleted.",
	.usage = "[ID] [PATH]",
	.details = "PATH is the home by default, and / is everything.\n",
	.example = "deskbox changes /\n",
	.takes_session = true,
	.takes_path = true,
	.words_max = 1,
	.run = changes_run,
};
