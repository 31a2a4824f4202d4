/* Moving a session's end, and pausing it. */
#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/text.h"

static int extend_run(struct invocation *invocation)
{
	const char *word = invocation_word(invocation, 0);
	AUTO_ANSWER struct client_answer answer = { 0 };
	long long seconds;

	if (text_parse_integer(word, 0, INT32_MAX, &seconds) < 0)
		return invocation_refuse("Give a whole number of seconds, not \"%s\".", word);

	int r = invocation_call(invocation, "session.extend", json_pack("{sI}", "ttl_s", seconds),
				&answer);
	if (r < 0 || !field_is_true(invocation->options, "json"))
		return r;
	return output_json(answer.result, &invocation->fault);
}

const struct command command_extend = {
	.name = "extend",
	.summary = "Let a session live for this long from now.",
	.usage = "[ID] SECONDS",
	.details = "That may also be less than it has left.\n",
	.example = "deskbox extend 3f2a 7200\n",
	.options = (const struct option_spec[]){ COMMAND_OPTION_JSON, { 0 } },
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = extend_run,
};

static int pause_run(struct invocation *invocation)
{
	return invocation_call(invocation, "session.pause", NULL, NULL);
}

const struct command command_pause = {
	.name = "pause",
	.summary = "Freeze a session, so that it uses no CPU.",
	.usage = "[ID]",
	.details = "It keeps its memory, and still ends at its --ttl or --idle.\n",
	.example = "deskbox pause 3f2a\n",
	.takes_session = true,
	.run = pause_run,
};

static int resume_run(struct invocation *invocation)
{
	return invocation_call(invocation, "session.resume", NULL, NULL);
}

const struct command command_resume = {
	.name = "resume",
	.summary = "Let a paused session go on.",
	.usage = "[ID]",
	.example = "deskbox resume 3f2a\n",
	.takes_session = true,
	.run = resume_run,
};
