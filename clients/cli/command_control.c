/* Asking for a person, and taking a session back from one. */
#include "clients/cli/invocation.h"
#include "common/field.h"
#include "common/log.h"
#include "common/text.h"

static const struct option_spec ask_options[] = {
	{ "timeout", 't', OPTION_NUMBER, "SECONDS", "How long to wait. Default 600." },
	{ 0 },
};

static int ask_run(struct invocation *invocation)
{
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = invocation_find_session(invocation);
	if (r < 0)
		return r;

	json_t *params = json_pack("{sO}", "message", json_array_get(invocation->words, 0));
	invocation_pass(invocation, "timeout", params, "timeout_s");

	/* Not the URL itself: it holds a ticket, and the output of scripts ends up in logs. */
	log_line("Waiting for a person to take over and hand back. `deskbox watch --control %s` "
		 "gives their page.",
		 invocation->session);
	r = invocation_call(invocation, "control.request", params, &answer);
	if (r < 0 && invocation->fault.kind == FAULT_TIMEOUT) {
		log_line("%s", invocation->fault.message);
		return EXIT_TIMEOUT;
	}
	if (text_equal(field_text(answer.result, "reason"), "absent"))
		log_line(
			"The person left without handing control back, and may not have finished.");
	return r;
}

const struct command command_ask = {
	.name = "ask",
	.summary = "Ask a person to take over, and wait until they hand back.",
	.usage = "[ID] MESSAGE",
	.details = "The watch page shows the message. If the time runs out, the status is 124.\n",
	.example = "deskbox ask 3f2a 'Please sign in to example.com.'\n",
	.options = ask_options,
	.takes_session = true,
	.words_min = 1,
	.words_max = 1,
	.run = ask_run,
};

static int release_run(struct invocation *invocation)
{
	return invocation_call(invocation, "control.release", NULL, NULL);
}

const struct command command_release = {
	.name = "release",
	.summary = "Hand control back to the agent, whoever has it.",
	.usage = "[ID]",
	.example = "deskbox release 3f2a\n",
	.takes_session = true,
	.run = release_run,
};
