/* One request, from its checks to its answer. */
#pragma once

#include "manager/client.h"
#include "manager/method.h"
#include "manager/request.h"

/* Gets a result and its tail, or a fault. All are borrowed. */
typedef void call_done_fn(void *context, json_t *result, const uint8_t *data, size_t size,
			  const struct fault *fault);

struct call {
	struct client *client;
	struct request request; /* Its `params` are as they came, and `data` may be replaced. */
	const struct method *method;
	struct session *session; /* Held. NULL for a method of the manager. */
	json_t *params;		 /* Checked, with the defaults and without `session`. */

	struct charge memory;	     /* For its request, and later for its answer. */
	struct client_stream caller; /* In use while its method's `abandon` may be called. */

	/* How long the work itself may take, where `prepare` knows that it is not instant. */
	uint64_t work_ms;
	uint64_t started_ns; /* By uv_hrtime. 0 for an inner call. */
	double forwarded_at;
	bool has_large_result; /* Its JSON is too much to write out on the loop. */

	bool uses_session; /* See use.h. */

	struct turns *turns; /* The queue that it is in, or NULL. */
	TAILQ_ENTRY(call) turn;

	/* See control.h. */
	bool gives_input;    /* As its method does, or one of its inner calls will. */
	uint64_t take_count; /* How often control had been taken when it came. */
	STAILQ_ENTRY(call) postponed;

	/* See activity.h. */
	struct activity *activity;
	bool raises_action;

	/* For an inner call, whose answer goes here and not to the client. */
	call_done_fn *on_done;
	void *context;
};

/* Takes what request holds. If fault is not NULL, that is the answer. */
void call_start(struct client *client, struct request *request, const struct fault *fault);

/* Each of these answers the call and frees it. call_reply takes result; NULL is an empty one. */
void call_reply(struct call *call, json_t *result);
void call_fail(struct call *call, const struct fault *fault);

/* The same with a worker's result and tail, which go through the method's `finish`. */
void call_reply_data(struct call *call, json_t *result, const uint8_t *data, size_t size);

/*
 * An inner call is one that `outer` makes on its session, within its own turn and with its own
 * rights. The first of these only checks the role and params, and gives those with the defaults.
 * The caller owns *ret.
 */
int call_check_inner(const struct call *outer, const struct method *method, json_t *params,
		     json_t **ret, struct fault *fault);
void call_run_inner(const struct call *outer, const struct method *method, json_t *params,
		    call_done_fn *on_done, void *context);

/* Runs a call that has been admitted, and whose turn it is. */
void call_dispatch(struct call *call);
