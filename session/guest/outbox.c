#include "session/guest/outbox.h"

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"

static struct {
	json_t *events;
	struct peer_call *call;
} outbox;

static void deliver(void)
{
	/* A call that a dead manager left behind must not use up the next one's events. */
	if (!outbox.call || !peer_is_open(outbox.call->peer) || json_array_size(outbox.events) == 0)
		return;

	json_int_t max = field_integer(outbox.call->params, "max");
	json_t *batch = json_array();

	while (max-- > 0 && json_array_size(outbox.events) > 0) {
		json_array_append(batch, json_array_get(outbox.events, 0));
		json_array_remove(outbox.events, 0);
	}
	peer_reply(take_ptr(&outbox.call), json_pack("{so}", "events", batch));
}

void outbox_raise(const char *type, json_t *fields)
{
	if (!outbox.events)
		outbox.events = json_array();
	if (json_array_size(outbox.events) == OUTBOX_EVENTS_MAX)
		json_array_remove(outbox.events, 0);
	json_array_append_new(outbox.events, json_pack("{ss sf so}", "type", type, "time",
						       loop_wall_time(), "fields", fields));
	deliver();
}

void outbox_on_take(struct peer_call *call, void *context)
{
	(void)context;
	if (outbox.call)
		peer_reply(take_ptr(&outbox.call), NULL);
	outbox.call = call;
	deliver();
}
