#include "manager/blocked.h"

#include "common/own.h"
#include "manager/method.h"

/* A proxy that is down blocks everything, and is not worth holding up an answer for. */
#define TIMEOUT_MS 1000

struct inquiry {
	json_t *result;
	loop_fn *on_done;
	void *context;
};

static const struct param proxy_results[] = { METHOD_BLOCKED_PARAM, { 0 } };

static void on_answer(struct peer_answer *answer, void *context)
{
	AUTO_FREE struct inquiry *inquiry = context;
	struct fault ignored;
	json_t *checked;

	if (answer->result && param_check(proxy_results, answer->result, &checked, &ignored) == 0)
		json_object_update_new(inquiry->result, checked);
	inquiry->on_done(inquiry->context);
}

void blocked_fill(struct session *session, double since, json_t *result, loop_fn *on_done,
		  void *context)
{
	struct inquiry *inquiry = must_alloc(sizeof(*inquiry));
	const struct peer_request request = {
		.method = "proxy.blocked",
		.params = json_pack("{sf}", "since", since),
		.on_answer = on_answer,
		.context = inquiry,
		.timeout_ms = TIMEOUT_MS,
	};
	struct fault ignored;

	*inquiry = (struct inquiry){ result, on_done, context };
	json_object_set_new(result, "blocked", json_array());
	if (session_ask(session, WORKER_PROXY, &request, &ignored) < 0)
		on_answer(&(struct peer_answer){ 0 }, inquiry);
}
