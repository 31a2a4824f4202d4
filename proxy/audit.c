#include "proxy/audit.h"

#include <stdio.h>

#include "common/loop.h"
#include "common/own.h"

/* The seq of the newest entry that has been overwritten, or 0. */
static uint64_t last_lost(const struct audit *audit)
{
	return audit->last_seq > AUDIT_ENTRIES_MAX ? audit->last_seq - AUDIT_ENTRIES_MAX : 0;
}

uint64_t audit_add(struct audit *audit, const struct host *host, uint16_t port, bool allowed,
		   const char *reason)
{
	struct audit_entry *entry = &audit->entries[(audit->last_seq + 1) % AUDIT_ENTRIES_MAX];

	*entry = (struct audit_entry){
		.time = loop_wall_time(),
		.port = port,
		.allowed = allowed,
		.host = *host,
	};
	snprintf(entry->reason, sizeof(entry->reason), "%s", reason);
	return ++audit->last_seq;
}

void audit_count(struct audit *audit, uint64_t seq, uint64_t sent, uint64_t received)
{
	if (seq <= last_lost(audit))
		return;
	audit->entries[seq % AUDIT_ENTRIES_MAX].sent = sent;
	audit->entries[seq % AUDIT_ENTRIES_MAX].received = received;
}

json_t *audit_blocked_since(const struct audit *audit, double time)
{
	AUTO_JSON json_t *seen = json_object();
	json_t *names = json_array();
	uint64_t seq = audit->last_seq;

	while (seq > last_lost(audit) && audit->entries[seq % AUDIT_ENTRIES_MAX].time >= time)
		seq--;

	while (seq++ < audit->last_seq && json_array_size(names) < AUDIT_BLOCKED_MAX) {
		const struct audit_entry *entry = &audit->entries[seq % AUDIT_ENTRIES_MAX];

		if (entry->allowed || json_object_get(seen, entry->host.name))
			continue;
		json_object_set_new(seen, entry->host.name, json_true());
		json_array_append_new(names, json_string(entry->host.name));
	}
	return names;
}

static json_t *entry_to_json(const struct audit *audit, uint64_t seq)
{
	const struct audit_entry *entry = &audit->entries[seq % AUDIT_ENTRIES_MAX];

	return json_pack("{sI sf ss si ss ss sI sI}", "seq", (json_int_t)seq, "time", entry->time,
			 "host", entry->host.name, "port", entry->port, "verdict",
			 entry->allowed ? "allowed" : "denied", "reason", entry->reason, "sent",
			 (json_int_t)entry->sent, "received", (json_int_t)entry->received);
}

json_t *audit_to_json(const struct audit *audit, uint64_t after)
{
	uint64_t dropped = last_lost(audit) > after ? last_lost(audit) - after : 0;
	json_t *entries = json_array();

	for (uint64_t seq = after + dropped; seq < audit->last_seq; seq++)
		json_array_append_new(entries, entry_to_json(audit, seq + 1));
	return json_pack("{so sI}", "entries", entries, "dropped", (json_int_t)dropped);
}
