/* The MCP tool `ask_person`. */
#include "clients/cli/mcp/step.h"
#include "common/field.h"
#include "common/text.h"

static void on_handed_back(struct mcp_job *job, struct client_answer *answer)
{
	job->report = NULL;
	mcp_content_say(
		&job->content,
		text_equal(field_text(answer->result, "reason"), "released")
			? "The person has handed control back."
			: "The person left without handing back, and may not have finished.");
	mcp_step(job, NULL, NULL, true);
}

/* The control URL would let the model allow hosts, so it is only told how a person gets it. */
static void report(struct mcp_job *job)
{
	if (job->stage == MCP_JOB_ENDED)
		return;
	mcp_content_say(&job->content, "Tell the person what you need, and to take control on the "
				       "sandbox's watch page and hand it back when done.");
	if (job->grant.control_command[0])
		mcp_content_say(
			&job->content,
			"The link for that is in this MCP server's log, or they can run this "
			"in their own terminal: %s",
			job->grant.control_command);
}

static void on_accepted(void *job, struct client_answer *answer, const struct fault *fault)
{
	(void)fault;
	if (answer)
		mcp_job_yield(job);
}

/*
 * It answers at once, since nobody may be watching until the model has spoken. The second call is
 * only for its answer, by which time a request that is refused has been.
 */
static void ask(struct mcp_job *job)
{
	const struct client_request probe = { .method = "control.get" };
	struct fault fault;

	job->report = report;
	mcp_job_call(job, "control.request", json_incref(job->params), on_handed_back);
	if (client_send(&job->client, &probe, on_accepted, job, &fault) < 0)
		mcp_job_fail(job, &fault);
}

static const struct mcp_param params[] = {
	{ "message", MCP_TEXT, "What the person should do. It is shown over the screen.", NULL },
	{ "timeout_s", MCP_INTEGER, "Seconds after which to give up. Default 600.", NULL },
	{ 0 },
};

const struct mcp_tool mcp_tool_ask = {
	.name = "ask_person",
	.help = "Ask the person to take over the sandbox's screen, for what only they should do: "
		"signing in, a second factor, a CAPTCHA, a payment. It returns at once, with what "
		"to tell them and a handle. The tool `wait` then returns a screenshot when they "
		"have handed back. While they have control, your own input is refused.",
	.params = params,
	.actions =
		(const struct mcp_action[]){
			{ .required = "message", .optional = "timeout_s", .run = ask },
			{ 0 },
		},
	.needs_screen = true,
};
