#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

static const struct option_spec options[] = {
	{ "after", 0, OPTION_INTEGER, "SEQ", "Only the events after this one." },
	{ "follow", 'f', OPTION_FLAG, NULL, "Go on with new events, until the session ends." },
	{ 0 },
};

/* The caller owns *ret. */
static int print_next(struct invocation *invocation, json_t **ret)
{
	AUTO_JSON json_t *event = NULL;

	int r = client_await_notification(&invocation->client, "event", &event, &invocation->fault);
	if (r < 0)
		return r;

	r = output_json_line(event, &invocation->fault);
	if (r == 0)
		*ret = take_ptr(&event);
	return r;
}

static int run(struct invocation *invocation)
{
	bool follow = field_is_true(invocation->options, "follow");
	json_int_t seq = field_integer(invocation->options, "after");
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = invocation_call(invocation, "events.subscribe", json_pack("{sI}", "after", seq),
				&answer);
	while (r == 0 && (follow || seq < field_integer(answer.result, "seq"))) {
		AUTO_JSON json_t *event = NULL;

		r = print_next(invocation, &event);
		if (text_equal(field_text(event, "type"), "ended"))
			break;
		seq = field_integer(event, "seq");
	}
	return r;
}

const struct command command_events = {
	.name = "events",
	.summary = "Print a session's events, one line of JSON each.",
	.usage = "[ID]",
	.example = "deskbox events 3f2a\n"
		   "deskbox events --follow | grep crashed\n",
	.options = options,
	.takes_session = true,
	.run = run,
};
