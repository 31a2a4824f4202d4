#include "manager/setup.h"

#include "common/field.h"
#include "common/own.h"
#include "common/script.h"

struct setup {
	struct session *session;
	void (*on_done)(void *context, const struct fault *fault);
	void *context;
	json_t *failure; /* The result of a script that has failed. */
};

static void finish(struct setup *setup, const struct fault *fault)
{
	setup->on_done(setup->context, fault);
	json_decref(setup->failure);
	free(setup);
}

/* Takes params. */
static void run_command(struct setup *setup, json_t *params, const struct buffer *input,
			peer_answer_fn *on_answer)
{
	const struct peer_request request = {
		.method = "exec.run",
		.params = params,
		.data = input->data,
		.size = input->size,
		.on_answer = on_answer,
		.context = setup,
		.timeout_ms =
			(uint64_t)(field_number(params, "timeout_s") * 1000) + WORKER_TIMEOUT_MS,
	};
	struct fault fault;

	if (session_ask(setup->session, WORKER_GUEST, &request, &fault) < 0)
		finish(setup, &fault);
}

static void on_quoted(struct peer_answer *answer, void *context)
{
	struct setup *setup = context;
	struct fault fault;

	script_explain(&fault, setup->failure, (const char *)answer->data, answer->size);
	finish(setup, &fault);
}

static void on_ran(struct peer_answer *answer, void *context)
{
	struct setup *setup = context;

	if (answer->fault || field_integer(answer->result, "exit_code") == 0) {
		finish(setup, answer->fault);
		return;
	}
	setup->failure = json_incref(answer->result);
	run_command(setup, script_quote_params(), &(struct buffer){ 0 }, on_quoted);
}

void setup_run(struct session *session, const json_t *params,
	       void (*on_done)(void *context, const struct fault *fault), void *context)
{
	AUTO_BUFFER struct buffer script = { 0 };
	struct setup *setup = must_alloc(sizeof(*setup));
	struct fault fault;

	*setup = (struct setup){ .session = session, .on_done = on_done, .context = context };
	if (script_clean(field_text(params, "setup"), &script) < 0) {
		fault_errno(&fault, -ENOMEM, "Cannot pass on \"setup\"");
		finish(setup, &fault);
		return;
	}
	run_command(setup, script_run_params(&script, field_number(params, "setup_timeout_s")),
		    &script, on_ran);
}
