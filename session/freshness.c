#include "session/freshness.h"

#include "common/loop.h"
#include "common/own.h"

static struct {
	struct peer_call *call;
	const struct stack *stack;
	struct timer *timer;
} waiting;

static void look(void *context)
{
	(void)context;
	if (stack_is_current(waiting.stack)) {
		timer_start(waiting.timer, FRESHNESS_INTERVAL_MS);
		return;
	}
	peer_reply(take_ptr(&waiting.call), NULL);
	freshness_finish();
}

void freshness_await(struct peer_call *call, const struct stack *stack)
{
	freshness_finish();
	waiting.call = call;
	waiting.stack = stack;
	waiting.timer = timer_new(look, NULL);
	timer_start(waiting.timer, 0);
}

void freshness_finish(void)
{
	timer_free(take_ptr(&waiting.timer));
	if (waiting.call)
		peer_fail(take_ptr(&waiting.call), FAULT_INVALID_REQUEST,
			  "The session is no longer a warm one.");
}
