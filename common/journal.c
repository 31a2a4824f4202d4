#include "common/journal.h"

#include "common/field.h"
#include "common/own.h"

static size_t size_of(const json_t *event)
{
	return json_dumpb(event, NULL, 0, JSON_COMPACT);
}

void journal_finish(struct journal *journal)
{
	json_decref(journal->events);
	*journal = (struct journal){ 0 };
}

int journal_add(struct journal *journal, json_t *event)
{
	json_int_t seq = field_integer(event, "seq");
	size_t size = size_of(event);

	if (seq <= journal->last_seq)
		return -EEXIST;
	if (size > JOURNAL_EVENT_SIZE_MAX)
		return -EMSGSIZE;
	if (!journal->events)
		journal->events = json_array();
	if (json_array_append(journal->events, event) < 0)
		return -ENOMEM;
	journal->size += size;
	journal->last_seq = seq;

	while (json_array_size(journal->events) > JOURNAL_EVENTS_MAX ||
	       journal->size > JOURNAL_SIZE_MAX) {
		journal->size -= size_of(json_array_get(journal->events, 0));
		json_array_remove(journal->events, 0);
	}
	return 0;
}

json_t *journal_next(const struct journal *journal, json_int_t after)
{
	size_t low = 0;
	size_t high = json_array_size(journal->events);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (field_integer(json_array_get(journal->events, middle), "seq") <= after)
			low = middle + 1;
		else
			high = middle;
	}
	return json_array_get(journal->events, low);
}
