#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

static const struct option_spec options[] = {
	{ "timeout", 0, OPTION_NUMBER, "SECONDS", "Then stop anyway, as on SIGTERM." },
	{ "no-wait", 0, OPTION_FLAG, NULL, "Return once the drain has begun." },
	{ "cancel", 0, OPTION_FLAG, NULL, "Call the drain off." },
	COMMAND_OPTION_JSON,
	{ 0 },
};

struct vigil {
	struct invocation *invocation;
	bool is_stopping;
	bool is_over;
	int error;
};

static int print_status(struct invocation *invocation, const json_t *status)
{
	const char *state = field_text(status, "state");
	long long count = field_integer(status, "sessions");
	const char *plural = count == 1 ? "" : "s";

	if (field_is_true(invocation->options, "json"))
		return output_json(status, &invocation->fault);
	if (text_equal(state, "serving"))
		printf("Serving, with %lld session%s.\n", count, plural);
	else if (text_equal(state, "draining"))
		printf("Draining: %lld session%s left.\n", count, plural);
	else if (count > 0)
		printf("Time is up: the manager stops with %lld session%s left.\n", count, plural);
	else
		printf("Drained: the manager stops.\n");
	fflush(stdout);
	return 0;
}

static void end_vigil(struct vigil *vigil, int error)
{
	vigil->is_over = true;
	vigil->error = error;
	loop_stop();
}

static void on_notification(void *context, const char *method, json_t *status, struct buffer *data)
{
	struct vigil *vigil = context;
	const char *state = field_text(status, "state");

	(void)data;
	if (vigil->is_over || !text_equal(method, "node.changed"))
		return;
	vigil->is_stopping = text_equal(state, "stopping");

	int r = text_equal(state, "serving") ? fault_set(&vigil->invocation->fault, FAULT_INTERNAL,
							 "The drain was called off.")
					     : print_status(vigil->invocation, status);
	if (r < 0)
		end_vigil(vigil, r);
}

static void on_closed(void *context, const struct fault *fault)
{
	struct vigil *vigil = context;

	if (vigil->is_over)
		return;
	end_vigil(vigil, vigil->is_stopping
				 ? 0
				 : fault_set(&vigil->invocation->fault, fault->kind,
					     "The drain was not seen to end. %s", fault->message));
}

static int await_exit(struct invocation *invocation, const json_t *status)
{
	static const struct client_listener listener = {
		.on_notification = on_notification,
		.on_closed = on_closed,
	};
	struct vigil vigil = { invocation, text_equal(field_text(status, "state"), "stopping"),
			       .error = 0 };

	client_listen(&invocation->client, &listener, &vigil);
	loop_run();
	client_listen(&invocation->client, NULL, NULL);
	return vigil.error;
}

static int run(struct invocation *invocation)
{
	bool cancels = field_is_true(invocation->options, "cancel");
	bool waits = !cancels && !field_is_true(invocation->options, "no-wait");
	AUTO_ANSWER struct client_answer answer = { 0 };

	if (cancels && field_exists(invocation->options, "timeout"))
		return invocation_refuse("--cancel takes no --timeout.");

	int r = invocation_find_manager(invocation);
	if (r < 0)
		return r;

	const struct client_request request = {
		.method = cancels ? "node.undrain" : "node.drain",
		.params = waits ? json_pack("{sb}", "follow", true) : json_object(),
	};
	invocation_pass(invocation, "timeout", request.params, "timeout_s");
	r = client_call(&invocation->client, &request, &answer, &invocation->fault)
		    ?: print_status(invocation, answer.result);
	return r < 0 || !waits ? r : await_exit(invocation, answer.result);
}

const struct command command_drain = {
	.name = "drain",
	.summary = "Refuse new sessions, and stop the manager when the last has ended.",
	.details = "It waits for that, and shows how many are left. The drain goes on if this\n"
		   "command is interrupted. SIGUSR1 to the manager starts one too.\n",
	.example = "deskbox drain --timeout 3600\n"
		   "deskbox drain --cancel\n",
	.options = options,
	.run = run,
};
