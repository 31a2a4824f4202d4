#include "clients/cli/mcp/job.h"

#include <string.h>

#include "clients/cli/mcp/sandbox.h"
#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"

const struct mcp_tool mcp_tool_wait = {
	.name = "wait",
	.help = "Go on waiting for a call that answered with a handle, and get its result. If it "
		"still runs after a while, you get the handle again.",
	.params =
		(const struct mcp_param[]){
			{ "handle", MCP_INTEGER, "From the call's answer.", NULL },
			{ "stop", MCP_BOOLEAN, "End the call instead, and kill its command.",
			  NULL },
			{ 0 },
		},
	.actions =
		(const struct mcp_action[]){ { .required = "handle", .optional = "stop" }, { 0 } },
};

static struct {
	const struct mcp_protocol *protocol;
	uint64_t wait_ms;
	TAILQ_HEAD(, mcp_job) all; /* The oldest first. */
	size_t count;
	unsigned int last_handle;

	/* Jobs start and are freed only from here, so never inside a callback of their own. */
	struct timer *sweep;
} jobs;

static void job_free(struct mcp_job *job)
{
	TAILQ_REMOVE(&jobs.all, job, link);
	jobs.count--;
	client_finish(&job->client);
	mcp_content_finish(&job->content);
	timer_free(job->patience);
	json_decref(job->request.id);
	json_decref(job->params);
	free(job->state);
	free(job);
}

static void answer(struct mcp_job *job)
{
	if (job->report)
		job->report(job);
	if (job->stage != MCP_JOB_ENDED)
		mcp_content_say(&job->content,
				"[%s. Call the tool `wait` with {\"handle\": %u} for the result.]",
				job->stage == MCP_JOB_OPENING ? "The sandbox is still starting"
							      : "This call is still running",
				job->handle);
	mcp_sandbox_introduce(&job->content);
	mcp_protocol_answer(jobs.protocol, &job->request, mcp_content_take(&job->content));
	json_decref(take_ptr(&job->request.id));
	timer_stop(job->patience);
}

void mcp_job_yield(struct mcp_job *job)
{
	if (job->request.id && job->stage != MCP_JOB_ENDED)
		answer(job);
}

static void on_impatient(void *job)
{
	mcp_job_yield(job);
}

void mcp_job_end(struct mcp_job *job)
{
	job->stage = MCP_JOB_ENDED;
	timer_start(jobs.sweep, 0);
}

void mcp_job_fail(struct mcp_job *job, const struct fault *fault)
{
	if (job->stage == MCP_JOB_ENDED)
		return;
	mcp_job_end(job);
	if (job->report)
		job->report(job);
	job->content.is_error = true;
	mcp_content_say(&job->content, "%s", fault->message);
	if (fault->kind == FAULT_HUMAN_IN_CONTROL)
		mcp_content_say(&job->content, "While a person has control, wait with ask_person.");
}

static void on_answered(void *context, struct client_answer *result, const struct fault *fault)
{
	struct mcp_job *job = context;

	/* With no connection left, on_closed follows. */
	if (job->stage == MCP_JOB_ENDED || (fault && !job->client.connection))
		return;
	if (fault)
		mcp_job_fail(job, fault);
	else
		job->on_answer(job, result);
}

static void on_notification(void *context, const char *method, json_t *params, struct buffer *data)
{
	struct mcp_job *job = context;

	if (job->stage != MCP_JOB_ENDED && job->on_notification)
		job->on_notification(job, method, params, data);
}

static void on_closed(void *job, const struct fault *fault)
{
	struct fault lost;

	fault_format(&lost, fault->kind,
		     "The connection to the sandbox failed, and the call may or may not have run: "
		     "check before you repeat it. %s",
		     fault->message);
	mcp_job_fail(job, &lost);
}

void mcp_job_send(struct mcp_job *job, const struct client_request *request,
		  mcp_answer_fn *on_answer)
{
	struct fault fault;

	job->on_answer = on_answer;
	if (client_send(&job->client, request, on_answered, job, &fault) < 0)
		mcp_job_fail(job, &fault);
}

void mcp_job_call(struct mcp_job *job, const char *method, json_t *params, mcp_answer_fn *on_answer)
{
	mcp_job_send(job, &(struct client_request){ .method = method, .params = params },
		     on_answer);
}

static void on_passed(struct mcp_job *job, struct client_answer *result)
{
	mcp_content_show(&job->content, result->result);
	mcp_job_end(job);
}

void mcp_job_pass(struct mcp_job *job)
{
	mcp_job_call(job, job->action->method, json_incref(job->params), on_passed);
}

static void on_opened(const struct mcp_grant *grant, const struct fault *fault)
{
	static const struct client_listener listener = {
		.on_notification = on_notification,
		.on_closed = on_closed,
	};
	struct mcp_job *job;

	TAILQ_FOREACH(job, &jobs.all, link) {
		if (job->stage != MCP_JOB_OPENING)
			continue;
		if (fault) {
			mcp_job_fail(job, fault);
			continue;
		}
		job->stage = MCP_JOB_RUNNING;
		job->grant = *grant;
		mcp_grant_to_client(grant, &job->client);
		client_listen(&job->client, &listener, job);
		job->action->run(job);
	}
}

/* One that has ended stays, without its connection, until the model asks for its result. */
static void conclude(struct mcp_job *job)
{
	bool is_awaited = job->request.id != NULL;

	client_finish(&job->client);
	if (is_awaited)
		answer(job);
	if (is_awaited || job->is_cancelled)
		job_free(job);
}

static void on_sweep(void *context)
{
	bool is_screen_taken = false;

	(void)context;
	for (struct mcp_job *next = TAILQ_FIRST(&jobs.all), *job; (job = next);) {
		next = TAILQ_NEXT(job, link);
		if (job->stage == MCP_JOB_ENDED) {
			conclude(job);
			continue;
		}
		if (job->stage == MCP_JOB_QUEUED && !(job->tool->takes_turns && is_screen_taken)) {
			job->stage = MCP_JOB_OPENING;
			mcp_sandbox_open(on_opened);
		}
		is_screen_taken |= job->tool->takes_turns;
	}
}

static void stop(struct mcp_job *job)
{
	if (job->stage == MCP_JOB_RUNNING && job->tool->stop) {
		job->tool->stop(job);
	} else if (job->stage != MCP_JOB_ENDED) {
		mcp_content_say(&job->content, "Stopped. What it had done by then stays done.");
		mcp_job_end(job);
	}
}

static void await(struct mcp_job *job, const struct mcp_request *request)
{
	job->request = (struct mcp_request){ json_incref(request->id), request->is_modern };
	timer_start(job->patience, jobs.wait_ms);
	timer_start(jobs.sweep, 0);
}

static int resume(const struct mcp_request *request, const json_t *params, struct fault *fault)
{
	struct mcp_job *job;

	TAILQ_FOREACH(job, &jobs.all, link)
		if (job->handle == field_integer(params, "handle") && !job->is_cancelled)
			break;
	if (!job || (job->request.id && job->stage == MCP_JOB_ENDED))
		return fault_set(fault, FAULT_NOT_FOUND,
				 "No call has that handle. A result is given only once.");

	mcp_job_yield(job);
	job->is_resumed = true;
	await(job, request);
	if (field_is_true(params, "stop"))
		stop(job);
	return 0;
}

static int make_room(struct fault *fault)
{
	struct mcp_job *job;

	if (jobs.count < MCP_JOBS_MAX)
		return 0;
	TAILQ_FOREACH(job, &jobs.all, link) {
		if (job->stage == MCP_JOB_ENDED && !job->request.id) {
			job_free(job);
			return 0;
		}
	}
	return fault_set(fault, FAULT_CAPACITY,
			 "%d calls are running already. Wait for one, or stop one, with `wait`.",
			 MCP_JOBS_MAX);
}

static int begin(const struct mcp_request *request, const struct mcp_tool *tool, json_t *arguments,
		 struct fault *fault)
{
	const struct mcp_action *action;
	AUTO_JSON json_t *params = NULL;

	int r = mcp_tool_check(tool, arguments, &action, &params, fault);
	if (r < 0)
		return r;
	if (tool == &mcp_tool_wait)
		return resume(request, params, fault);
	r = make_room(fault);
	if (r < 0)
		return r;

	struct mcp_job *job = must_alloc(sizeof(*job));
	job->tool = tool;
	job->action = action;
	job->params = take_ptr(&params);
	job->handle = ++jobs.last_handle;
	job->patience = timer_new(on_impatient, job);
	TAILQ_INSERT_TAIL(&jobs.all, job, link);
	jobs.count++;
	await(job, request);
	return 0;
}

void mcp_jobs_call(const struct mcp_request *request, const char *tool, json_t *arguments)
{
	struct mcp_content refusal = { .is_error = true };
	struct fault fault;

	if (begin(request, mcp_tool_find(tool), arguments, &fault) == 0)
		return;
	mcp_content_say(&refusal, "%s", fault.message);
	mcp_protocol_answer(jobs.protocol, request, mcp_content_take(&refusal));
}

/* To cancel a `wait` ends only the waiting, since the model still has the handle. */
void mcp_jobs_cancel(const json_t *id)
{
	struct mcp_job *job;

	TAILQ_FOREACH(job, &jobs.all, link) {
		if (!json_equal(job->request.id, id))
			continue;
		json_decref(take_ptr(&job->request.id));
		job->is_cancelled = !job->is_resumed;
		if (job->is_cancelled)
			stop(job);
	}
}

void mcp_jobs_init(const struct mcp_protocol *protocol, uint64_t wait_ms)
{
	jobs.protocol = protocol;
	jobs.wait_ms = wait_ms;
	jobs.sweep = timer_new(on_sweep, NULL);
	TAILQ_INIT(&jobs.all);
}

void mcp_jobs_finish(void)
{
	for (struct mcp_job *next = TAILQ_FIRST(&jobs.all), *job; (job = next);) {
		next = TAILQ_NEXT(job, link);
		job_free(job);
	}
	timer_free(take_ptr(&jobs.sweep));
}
