/* The MCP tool `shell`. It follows its command, so that a long one shows its output so far. */
#include <string.h>
#include <sys/param.h>

#include "clients/cli/mcp/job.h"
#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

#define SHELL_NAME "mcp"
#define TIMEOUT_DEFAULT_S 1800
#define BLOCKED_MAX 100

/* Of long output, the start and the end are kept. */
#define HEAD_SIZE ((size_t)MCP_EXCERPT_SIZE / 3)
#define TAIL_SIZE (MCP_EXCERPT_SIZE - HEAD_SIZE)

struct run {
	json_int_t process; /* 0 until it has started. */
	bool is_stopped;
	double started_at;

	/* The output since the last answer. */
	uint8_t kept[HEAD_SIZE + TAIL_SIZE];
	size_t kept_size;
	uint64_t dropped_size;
};

static void keep(struct run *run, const uint8_t *data, size_t size)
{
	size_t fitting = MIN(size, sizeof(run->kept) - run->kept_size);
	size_t excess = size - fitting;
	size_t fresh = MIN(excess, TAIL_SIZE);
	uint8_t *tail = run->kept + HEAD_SIZE;

	memcpy(run->kept + run->kept_size, data, fitting);
	run->kept_size += fitting;
	memmove(tail, tail + fresh, TAIL_SIZE - fresh);
	memcpy(tail + TAIL_SIZE - fresh, data + size - fresh, fresh);
	run->dropped_size += excess;
}

static void report(struct mcp_job *job)
{
	struct run *run = job->state;

	if (run->dropped_size == 0) {
		mcp_content_quote(&job->content, run->kept, run->kept_size);
	} else {
		mcp_content_quote(&job->content, run->kept, HEAD_SIZE);
		mcp_content_say(&job->content, "[%llu bytes are left out here.]",
				(unsigned long long)run->dropped_size);
		mcp_content_quote(&job->content, run->kept + HEAD_SIZE, TAIL_SIZE);
	}
	run->kept_size = run->dropped_size = 0;
}

static bool contains(const json_t *array, const json_t *value)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (json_equal(json_array_get(array, i), value))
			return true;
	return false;
}

static void on_egress_log(struct mcp_job *job, struct client_answer *answer)
{
	const struct run *run = job->state;
	AUTO_JSON json_t *hosts = json_array();
	const json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(answer->result, "entries"), i, entry) {
		json_t *host = json_object_get(entry, "host");

		if (text_equal(field_text(entry, "verdict"), "denied") &&
		    field_number(entry, "time") >= run->started_at &&
		    json_array_size(hosts) < BLOCKED_MAX && !contains(hosts, host))
			json_array_append(hosts, host);
	}
	mcp_content_blocked(&job->content, hosts);
	mcp_job_end(job);
}

static void on_exit_notice(struct mcp_job *job, const json_t *notice)
{
	const char *error = field_text(json_object_get(notice, "error"), "message");
	const struct run *run = job->state;
	struct fault fault;

	if (error) {
		fault_format(&fault, FAULT_SESSION_ENDED, "%s", error);
		mcp_job_fail(job, &fault);
		return;
	}
	report(job);
	mcp_content_say(&job->content, "[%sExit code %lld.]",
			field_is_true(notice, "timed_out") ? "Killed after timeout_s. "
			: run->is_stopped		   ? "Stopped. "
							   : "",
			field_integer(notice, "exit_code"));
	mcp_job_call(job, "egress.log", NULL, on_egress_log);
}

static void on_notification(struct mcp_job *job, const char *method, const json_t *params,
			    const struct buffer *data)
{
	if (text_equal(method, "exec.output") && data->size > 0)
		keep(job->state, data->data, data->size);
	else if (text_equal(method, "exec.exit"))
		on_exit_notice(job, params);
}

/* The job ends with the command, which may have ended already. */
static void stop(struct mcp_job *job)
{
	struct run *run = job->state;
	struct client_request request = { .method = "exec.signal" };
	struct fault fault;

	run->is_stopped = true;
	if (run->process == 0)
		return;
	request.params = json_pack("{sI ss}", "process", run->process, "signal", "KILL");
	if (client_send(&job->client, &request, NULL, NULL, &fault) < 0)
		mcp_job_fail(job, &fault);
}

static void on_started(struct mcp_job *job, struct client_answer *answer)
{
	struct run *run = job->state;

	run->process = field_integer(answer->result, "process");
	if (run->is_stopped)
		stop(job);
}

static void start(struct mcp_job *job)
{
	struct run *run = must_alloc(sizeof(*run));
	json_t *params = json_pack("{ss ss sb si}", "shell", SHELL_NAME, "stdin", "", "merge", true,
				   "timeout_s", TIMEOUT_DEFAULT_S);

	run->started_at = loop_wall_time();
	job->state = run;
	job->report = report;
	job->on_notification = on_notification;
	json_object_update(params, job->params);
	mcp_job_call(job, "exec.start", params, on_started);
}

static const struct mcp_param params[] = {
	{ "command", MCP_TEXT, "A command line or a script for bash.", NULL },
	{ "stdin", MCP_TEXT, "All of its standard input. Default none.", NULL },
	{ "timeout_s", MCP_INTEGER, "Seconds after which it is killed. Default 1800.", NULL },
	{ 0 },
};

const struct mcp_tool mcp_tool_shell = {
	.name = "shell",
	.help = "Run a bash command in the sandbox, as the user `agent`, at first in /home/agent. "
		"The directory, variables and functions carry over to the next call. It returns "
		"standard output and error together, without the middle if they are long, and the "
		"exit code. There is no terminal. A command that runs long returns its output so "
		"far and a handle for the tool `wait`. Start a server in the background: `COMMAND "
		">log 2>&1 &`.",
	.params = params,
	.actions =
		(const struct mcp_action[]){
			{ .required = "command", .optional = "stdin timeout_s", .run = start },
			{ 0 },
		},
	.stop = stop,
};
