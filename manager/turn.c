#include "manager/turn.h"

#include "common/own.h"

int turn_join(struct turns *turns, struct call *call, struct fault *fault)
{
	if (turns->count == TURN_QUEUE_MAX)
		return fault_set(fault, FAULT_CAPACITY,
				 "%d input calls are already waiting; let them finish first.",
				 TURN_QUEUE_MAX);
	call->turns = turns;
	TAILQ_INSERT_TAIL(&turns->calls, call, turn);
	return ++turns->count == 1;
}

struct call *turn_leave(struct call *call)
{
	struct turns *turns = take_ptr(&call->turns);

	if (!turns)
		return NULL;

	bool was_running = TAILQ_FIRST(&turns->calls) == call;
	TAILQ_REMOVE(&turns->calls, call, turn);
	turns->count--;
	return was_running ? TAILQ_FIRST(&turns->calls) : NULL;
}

void turn_refuse_waiting(struct turns *turns,
			 int (*check)(const struct call *call, struct fault *fault))
{
	const struct call *running = TAILQ_FIRST(&turns->calls);
	struct fault fault;

	for (struct call *call = running ? TAILQ_NEXT(running, turn) : NULL, *next; call;
	     call = next) {
		next = TAILQ_NEXT(call, turn);
		if (check(call, &fault) < 0)
			call_fail(call, &fault);
	}
}
