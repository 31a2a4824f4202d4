#include "manager/forward.h"

#include <sys/param.h>

#include "common/own.h"
#include "manager/blocked.h"
#include "manager/starved.h"

#define PAGE_WAIT_MIN_MS 1000
#define PAGE_WAIT_MAX_MS 30000

struct held_result {
	struct call *call;
	json_t *result;
	struct buffer data;
};

struct doubt {
	struct session *session;
	forward_explained_fn *on_explained;
	void *context;
	struct fault fault;
};

static void on_keeper_answer(struct peer_answer *answer, void *context)
{
	AUTO_FREE struct doubt *doubt = context;

	/* A keeper that hangs up instead of answering is about to count as gone. */
	if (answer->fault && answer->fault->kind == FAULT_INTERNAL)
		session_end(doubt->session, "crashed");
	(void)session_check_alive(doubt->session, &doubt->fault);
	doubt->on_explained(doubt->context, &doubt->fault);
}

/*
 * A session that is being removed loses its workers before its keeper says so. The keeper does one
 * thing at a time, so by its next answer we know.
 */
void forward_explain(struct session *session, const struct fault *fault,
		     forward_explained_fn *on_explained, void *context)
{
	if (fault->kind != FAULT_INTERNAL) {
		on_explained(context, fault);
		return;
	}

	struct doubt *doubt = must_alloc(sizeof(*doubt));
	const struct peer_request request = {
		.method = "keeper.describe",
		.on_answer = on_keeper_answer,
		.context = doubt,
		.timeout_ms = WORKER_TIMEOUT_MS,
	};

	*doubt = (struct doubt){ session, on_explained, context, *fault };
	if (session_ask(session, WORKER_KEEPER, &request, &doubt->fault) < 0) {
		on_explained(context, &doubt->fault);
		free(doubt);
	}
}

static void on_failure_explained(void *call, const struct fault *fault)
{
	call_fail(call, fault);
}

void forward_fail(struct call *call, const struct fault *fault)
{
	forward_explain(call->session, fault, on_failure_explained, call);
}

static void on_page_caught_up(struct peer_answer *answer, void *context)
{
	AUTO_FREE struct held_result *held = context;

	(void)answer;
	call_reply(held->call, held->result);
}

/*
 * Chromium has read the keys by now, but passes each to the page, and acts on a shortcut only when
 * the page has declined it. Text sent straight after ctrl+l would still go to the page.
 */
static void reply_after_page(struct call *call, json_t *result)
{
	struct held_result *held = must_alloc(sizeof(*held));
	uint64_t timeout_ms = MIN(PAGE_WAIT_MIN_MS + call->work_ms, PAGE_WAIT_MAX_MS);
	const struct peer_request request = {
		.method = "page.await",
		.params = json_pack("{ss sI}", "until", "input", "timeout_ms",
				    (json_int_t)timeout_ms),
		.on_answer = on_page_caught_up,
		.context = held,
		.timeout_ms = timeout_ms + PAGE_WAIT_MIN_MS,
	};
	struct fault ignored;

	*held = (struct held_result){ .call = call, .result = result };
	if (session_ask(call->session, WORKER_PAGE, &request, &ignored) < 0)
		on_page_caught_up(NULL, held);
}

static void on_all_known(void *context)
{
	AUTO_FREE struct held_result *held = context;

	call_reply_data(held->call, held->result, held->data.data, held->data.size);
	buffer_finish(&held->data);
}

static void on_blocked_known(void *context)
{
	struct held_result *held = context;
	const struct call *call = held->call;

	if (call->method->runs_command)
		starved_fill(call->session, call->forwarded_at, held->result, on_all_known, held);
	else
		on_all_known(held);
}

static void reply_with_blocked(struct call *call, json_t *result, const struct peer_answer *answer)
{
	struct held_result *held = must_alloc(sizeof(*held));
	struct fault fault;

	*held = (struct held_result){ .call = call, .result = result };
	if (buffer_append(&held->data, answer->data, answer->size) == 0) {
		blocked_fill(call->session, call->forwarded_at, result, on_blocked_known, held);
		return;
	}
	fault_errno(&fault, -ENOMEM, "Cannot pass on the answer");
	call_fail(call, &fault);
	json_decref(result);
	free(held);
}

int forward_check(const struct call *call, const struct peer_answer *answer, json_t **ret,
		  struct fault *fault)
{
	const struct method *method = call->method;
	struct fault mismatch;

	if (answer->fault) {
		*fault = *answer->fault;
		return -EINVAL;
	}
	if (param_check(method->worker_results ?: method->results, answer->result, ret, &mismatch) <
	    0)
		return fault_set(fault, FAULT_INTERNAL,
				 "The session gave a malformed answer: %.300s", mismatch.message);
	return 0;
}

static void on_worker_answer(struct peer_answer *answer, void *context)
{
	struct call *call = context;
	const struct method *method = call->method;
	struct fault fault;
	json_t *result;

	if (forward_check(call, answer, &result, &fault) < 0) {
		forward_fail(call, &fault);
	} else if (method->tells_blocked) {
		reply_with_blocked(call, result, answer);
	} else if (method->awaits_page) {
		reply_after_page(call, result);
	} else {
		call_reply_data(call, result, answer->data, answer->size);
	}
}

void forward_call(struct call *call)
{
	struct session *session = call->session;
	struct fault fault;
	const struct peer_request request = {
		.method = call->method->name,
		.params = json_incref(call->params),
		.data = call->request.data.data,
		.size = call->request.data.size,
		.on_answer = on_worker_answer,
		.context = call,
		.timeout_ms = WORKER_TIMEOUT_MS + call->work_ms,
	};

	call->forwarded_at = loop_wall_time();
	if (session_ask(session, call->method->worker, &request, &fault) < 0) {
		forward_fail(call, &fault);
		return;
	}
	buffer_finish(&call->request.data);
}
