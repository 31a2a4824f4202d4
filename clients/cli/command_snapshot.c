/* `deskbox snapshot create`. */
#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/log.h"

static const struct option_spec options[] = {
	{ "replace", 0, OPTION_FLAG, NULL, "Take the name even if a snapshot has it." },
	COMMAND_OPTION_JSON,
	{ 0 },
};

static int run(struct invocation *invocation)
{
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = invocation_call(invocation, "snapshot.create",
				json_pack("{ss sb}", "name", invocation_word(invocation, 0),
					  "replace", field_is_true(invocation->options, "replace")),
				&answer);
	if (r < 0)
		return r;
	if (field_is_true(invocation->options, "json"))
		return output_json(answer.result, &invocation->fault);
	if (field_exists(answer.result, "warning"))
		log_warning("%s", field_text(answer.result, "warning"));
	return 0;
}

const struct command command_snapshot_create = {
	.name = "snapshot create",
	.summary = "Save a session's files and its browser's logins.",
	.usage = "[ID] NAME",
	.details = "The session goes on. Its processes and their memory are not saved.\n",
	.example = "deskbox snapshot create 3f2a logged-in\n"
		   "deskbox create --snapshot logged-in\n",
	.options = options,
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = run,
};
