#include "clients/cli/invocation.h"
#include "clients/cli/roster.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"

static const struct option_spec options[] = {
	{ "all", 'a', OPTION_FLAG, NULL, "End every session." },
	{ "session", 's', OPTION_TEXT, "ID", "The same as ID." },
	{ 0 },
};

/* Returns how many nodes did not answer. */
static int add_all(struct invocation *invocation, json_t *ids)
{
	AUTO_JSON json_t *sessions = NULL;

	int r = roster_list(&invocation->client, NULL, &sessions, &invocation->fault);
	for (size_t i = 0; i < json_array_size(sessions); i++)
		json_array_append(ids, json_object_get(json_array_get(sessions, i), "id"));
	return r;
}

/* All of them are resolved before any ends, or one's end could make another prefix unambiguous. */
static int resolve(struct invocation *invocation, json_t *ids)
{
	for (size_t i = 0; i < json_array_size(ids); i++) {
		const char *prefix = json_string_value(json_array_get(ids, i));
		char id[SESSION_ID_SIZE];

		int r = roster_resolve(&invocation->client, prefix ? prefix : "", id,
				       &invocation->fault);
		if (r < 0)
			return r;
		json_array_set_new(ids, i, json_string(id));
	}
	return 0;
}

/* One that fails does not spare the others. */
static int destroy(struct invocation *invocation, const json_t *ids)
{
	int status = EXIT_SUCCESS;

	for (size_t i = 0; i < json_array_size(ids); i++) {
		struct client_request request = {
			.session = json_string_value(json_array_get(ids, i)),
			.method = "session.destroy",
		};

		if (client_call(&invocation->client, &request, NULL, &invocation->fault) < 0) {
			log_line("%s", invocation->fault.message);
			status = EXIT_FAILURE;
		}
	}
	return status;
}

static int run(struct invocation *invocation)
{
	AUTO_JSON json_t *ids = json_copy(invocation->words);
	json_t *named = json_object_get(invocation->options, "session");
	bool all = field_is_true(invocation->options, "all");

	if (named)
		json_array_append(ids, named);
	if (all && json_array_size(ids) > 0)
		return invocation_refuse("Give ids or --all, not both.");
	if (!all && json_array_size(ids) == 0)
		return invocation_call(invocation, "session.destroy", NULL, NULL);

	int r = invocation_find_manager(invocation);
	if (r == 0 && all)
		r = add_all(invocation, ids);
	if (r < 0)
		return r;
	return resolve(invocation, ids) ?: destroy(invocation, ids) ?: r > 0 ? EXIT_FAILURE : 0;
}

const struct command command_rm = {
	.name = "rm",
	.summary = "End sessions, and remove everything in them.",
	.usage = "[ID...]",
	.example = "deskbox rm 3f2a 91c0\n",
	.options = options,
	.words_max = COMMAND_WORDS_ANY,
	.run = run,
};
