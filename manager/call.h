/* One request, from its checks to its answer. */
#pragma once

#include "manager/client.h"
#include "manager/method.h"
#include "manager/request.h"

struct call {
	struct client *client;
	struct request request; /* Its `params` are as they came, and `data` may be replaced. */
	const struct method *method;
	struct session *session; /* Held. NULL for a method of the manager. */
	json_t *params;		 /* Checked, with the defaults and without `session`. */

	/* How long the work itself may take, where `prepare` knows that it is not instant. */
	uint64_t work_ms;
};

/* Takes what request holds. If fault is not NULL, that is the answer. */
void call_start(struct client *client, struct request *request, const struct fault *fault);

/* Each of these answers the call and frees it. call_reply takes result; NULL is an empty one. */
void call_reply(struct call *call, json_t *result);
void call_fail(struct call *call, const struct fault *fault);

/* The same with a worker's result and tail, which go through the method's `finish`. */
void call_reply_data(struct call *call, json_t *result, const uint8_t *data, size_t size);
