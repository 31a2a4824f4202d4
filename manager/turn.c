#include "manager/turn.h"

int turn_join(struct call *call, struct fault *fault)
{
	struct session *session = call->session;

	if (session->turn_count == TURN_QUEUE_MAX)
		return fault_set(fault, FAULT_CAPACITY,
				 "%d input calls are already waiting; let them finish first.",
				 TURN_QUEUE_MAX);
	STAILQ_INSERT_TAIL(&session->turns, call, turn);
	return ++session->turn_count == 1;
}

struct call *turn_leave(struct call *call)
{
	struct session *session = call->session;

	if (!session || STAILQ_FIRST(&session->turns) != call)
		return NULL;
	STAILQ_REMOVE_HEAD(&session->turns, turn);
	session->turn_count--;
	return STAILQ_FIRST(&session->turns);
}
