/*
 * Calls of MCP tools, from their arrival until the model has their result. One that outlasts the
 * wait goes on under a handle. Each has a connection of its own with the session's `agent` ticket,
 * so that hanging up withdraws it and nothing else.
 */
#pragma once

#include "clients/cli/client.h"
#include "clients/cli/mcp/content.h"
#include "clients/cli/mcp/protocol.h"
#include "clients/cli/mcp/tool.h"
#include "clients/cli/mcp/warden.h"

/* Those that run, and those whose result has not been fetched, of which the oldest gives way. */
#define MCP_JOBS_MAX 32

typedef void mcp_answer_fn(struct mcp_job *job, struct client_answer *answer);

struct mcp_job {
	/* For the tool. */
	const struct mcp_action *action;
	json_t *params;
	struct mcp_grant grant;
	struct mcp_content content;
	struct client client;
	void *state; /* Freed with the job. */

	/* Optional: hears the connection's notifications. */
	void (*on_notification)(struct mcp_job *job, const char *method, const json_t *params,
				const struct buffer *data);

	/* Optional: adds to the content what there is so far, before each answer. */
	void (*report)(struct mcp_job *job);

	/* The rest is job.c's. */
	TAILQ_ENTRY(mcp_job) link;
	const struct mcp_tool *tool;
	unsigned int handle;
	enum {
		MCP_JOB_QUEUED,
		MCP_JOB_OPENING,
		MCP_JOB_RUNNING,
		MCP_JOB_ENDED
	} stage;
	bool is_resumed;
	bool is_cancelled;
	struct mcp_request request; /* Its id is NULL while nobody waits. */
	struct timer *patience;
	mcp_answer_fn *on_answer;
};

void mcp_jobs_init(const struct mcp_protocol *protocol, uint64_t wait_ms);
void mcp_jobs_finish(void);

/* For struct mcp_handler. */
void mcp_jobs_call(const struct mcp_request *request, const char *tool, json_t *arguments);
void mcp_jobs_cancel(const json_t *id);

/* Calls a method of the session, one at a time. If that fails, so does the job. */
void mcp_job_send(struct mcp_job *job, const struct client_request *request,
		  mcp_answer_fn *on_answer);

/* The same for a request with no bytes. Takes params. */
void mcp_job_call(struct mcp_job *job, const char *method, json_t *params,
		  mcp_answer_fn *on_answer);

/* For struct mcp_action: calls its method with the arguments, and shows the result. */
void mcp_job_pass(struct mcp_job *job);

/* Answers now, with the handle, and lets the job go on. */
void mcp_job_yield(struct mcp_job *job);

/* After these the job's callbacks are not called again. It is freed later, from the loop. */
void mcp_job_end(struct mcp_job *job);
void mcp_job_fail(struct mcp_job *job, const struct fault *fault);
