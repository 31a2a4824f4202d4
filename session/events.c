#include "session/events.h"

#include "common/field.h"
#include "common/journal.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"

static struct {
	struct journal journal;
	events_fn *on_event;
	void *context;
} events;

void events_init(events_fn *on_event, void *context)
{
	events.on_event = on_event;
	events.context = context;
}

void events_finish(void)
{
	journal_finish(&events.journal);
}

void events_clear(void)
{
	journal_finish(&events.journal);
	events.journal = (struct journal){ 0 };
}

void events_raise(json_t *event)
{
	AUTO_JSON json_t *entry =
		json_pack("{sI sf}", "seq", events.journal.last_seq + 1, "time", loop_wall_time());

	json_object_del(event, "seq");
	json_object_update_new(entry, event);

	int r = journal_add(&events.journal, entry);
	if (r < 0)
		log_errno(r, "cannot log an event of the type %s", field_text(entry, "type"));
	else
		events.on_event(entry, events.context);
}

json_t *events_next(json_int_t after)
{
	return journal_next(&events.journal, after);
}

json_int_t events_last_seq(void)
{
	return events.journal.last_seq;
}

void events_on_raise(struct peer_call *call, void *context)
{
	(void)context;
	events_raise(json_incref(call->params));
	peer_reply(call, NULL);
}

void events_on_read(struct peer_call *call, void *context)
{
	json_int_t after = field_integer(call->params, "after");
	json_t *found = json_array();

	(void)context;
	for (json_t *event; (event = journal_next(&events.journal, after));) {
		json_array_append(found, event);
		after = field_integer(event, "seq");
	}
	peer_reply(call, json_pack("{so}", "events", found));
}
