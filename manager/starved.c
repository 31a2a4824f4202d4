#include "manager/starved.h"

#include "common/field.h"
#include "common/own.h"

/* A keeper that is stuck must not hold back a result that is complete without it. */
#define TIMEOUT_MS 5000

struct inquiry {
	json_t *result;
	loop_fn *on_done;
	void *context;
};

static void on_answer(struct peer_answer *answer, void *context)
{
	AUTO_FREE struct inquiry *inquiry = context;

	json_object_set_new(inquiry->result, "out_of_memory",
			    json_boolean(field_is_true(answer->result, "starved")));
	inquiry->on_done(inquiry->context);
}

void starved_fill(struct session *session, double since, json_t *result, loop_fn *on_done,
		  void *context)
{
	struct inquiry *inquiry = must_alloc(sizeof(*inquiry));
	struct fault ignored;

	*inquiry = (struct inquiry){ result, on_done, context };
	if (field_integer(result, "exit_code") == 0) {
		on_answer(&(struct peer_answer){ 0 }, inquiry);
		return;
	}

	const struct peer_request request = {
		.method = "keeper.starved",
		.params = json_pack("{sf}", "since", since),
		.on_answer = on_answer,
		.context = inquiry,
		.timeout_ms = TIMEOUT_MS,
	};
	if (session_ask(session, WORKER_KEEPER, &request, &ignored) < 0)
		on_answer(&(struct peer_answer){ 0 }, inquiry);
}
