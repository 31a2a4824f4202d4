#include <string.h>

#include "clients/cli/output.h"
#include "clients/cli/reel.h"
#include "clients/cli/shelf.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"

/* One that cannot be read is still listed, or nobody would know to remove it. */
static json_t *describe(const struct shelf *shelf, const char *id)
{
	AUTO_REEL struct reel reel = REEL_EMPTY;
	struct fault fault;

	if (reel_open(&reel, shelf->fd, id, &fault) == 0)
		return reel_describe(&reel);
	return json_pack("{ss ss so}", "id", id, "state", "unreadable", "error",
			 text_to_json(fault.message, strlen(fault.message)));
}

static json_t *describe_oldest_first(const struct shelf *shelf)
{
	json_t *all = json_array();

	for (size_t i = 0; i < json_array_size(shelf->ids); i++) {
		json_t *one = describe(shelf, json_string_value(json_array_get(shelf->ids, i)));
		double start = field_number(one, "started_at");
		size_t low = 0, high = json_array_size(all);

		while (low < high) {
			size_t middle = low + (high - low) / 2;

			if (field_number(json_array_get(all, middle), "started_at") <= start)
				low = middle + 1;
			else
				high = middle;
		}
		json_array_insert_new(all, low, one);
	}
	return all;
}

static json_t *length_cell(const json_t *recording)
{
	long long seconds = (long long)field_number(recording, "duration_s");

	if (seconds < 3600)
		return json_sprintf("%lld:%02lld", seconds / 60, seconds % 60);
	return json_sprintf("%lld:%02lld:%02lld", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

static json_t *make_row(const json_t *recording)
{
	json_t *id = json_object_get(recording, "id");
	json_t *state = json_object_get(recording, "state");

	if (field_exists(recording, "error"))
		return json_pack("[OsssOs]", id, "-", "-", "-", state, "");
	return json_pack("[OoooOo]", id, output_format_time(field_number(recording, "started_at")),
			 length_cell(recording),
			 output_format_size(field_number(recording, "size")), state,
			 output_format_labels(json_object_get(recording, "labels")));
}

static int print_table(const json_t *recordings, struct fault *fault)
{
	return output_table(
		json_pack("[ssssss]", "ID", "STARTED", "LENGTH", "SIZE", "STATE", "LABELS"),
		recordings, make_row, fault);
}

static int list(struct invocation *invocation, const struct shelf *shelf)
{
	AUTO_JSON json_t *result = json_pack("{so}", "recordings", describe_oldest_first(shelf));

	if (field_is_true(invocation->options, "json"))
		return output_json(result, &invocation->fault);
	if (json_array_size(shelf->ids) == 0)
		log_line("There are no recordings in %s.", shelf->path);
	return print_table(json_object_get(result, "recordings"), &invocation->fault);
}

/* If any of them is unclear or live, none is removed. */
static int remove_named(struct invocation *invocation, const struct shelf *shelf)
{
	size_t count = json_array_size(invocation->words) - 1;
	AUTO_FREE const char **ids = must_alloc(count * sizeof(*ids));
	int status = EXIT_SUCCESS;

	for (size_t i = 0; i < count; i++) {
		int r = shelf_choose(shelf, invocation_word(invocation, i + 1), &ids[i],
				     &invocation->fault);
		if (r < 0)
			return r;
		if (reel_is_live(shelf->fd, ids[i]))
			return fault_set(&invocation->fault, FAULT_INVALID_PARAMS,
					 "%s is still being recorded, so nothing was removed; end "
					 "the session first, with `deskbox rm`.",
					 ids[i]);
	}
	for (size_t i = 0; i < count; i++) {
		if (shelf_remove(shelf, ids[i], &invocation->fault) < 0) {
			log_line("%s", invocation->fault.message);
			status = EXIT_FAILURE;
		}
	}
	return status;
}

static int run(struct invocation *invocation)
{
	const char *verb = invocation_word(invocation, 0) ?: "ls";
	bool removes = text_equal(verb, "rm");
	bool has_ids = invocation_word(invocation, 1) != NULL;
	AUTO_SHELF struct shelf shelf = SHELF_EMPTY;

	if (removes != has_ids || (!removes && !text_equal(verb, "ls")))
		return invocation_refuse("`deskbox recordings` lists them, and `deskbox recordings "
					 "rm ID...` removes some.");

	int r = shelf_open(&shelf, invocation);
	if (r < 0)
		return r;
	return removes ? remove_named(invocation, &shelf) : list(invocation, &shelf);
}

const struct command command_recordings = {
	.name = "recordings",
	.summary = "List the recordings, or remove some.",
	.usage = "[rm ID...]",
	.details = "A recording is live, ended, stopped (at a limit), cut (by a crash) or "
		   "unreadable.\n",
	.example = "deskbox recordings\n"
		   "deskbox recordings rm 3f2a 91c0\n",
	.options = (const struct option_spec[]){ SHELF_OPTION, COMMAND_OPTION_JSON, { 0 } },
	.words_max = COMMAND_WORDS_ANY,
	.run = run,
};
