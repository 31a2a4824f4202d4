/* The egress log: the latest decisions, in a ring. */
#pragma once

#include <jansson.h>

#include "proxy/policy.h"

#define AUDIT_ENTRIES_MAX 4096
#define AUDIT_BLOCKED_MAX 100

/* All zeroes is an empty log. It holds no pointer, and so can outlast a restart. */
struct audit {
	uint64_t last_seq;
	struct audit_entry {
		double time;
		uint64_t sent;
		uint64_t received;
		uint16_t port;
		bool allowed;
		struct host host;
		char reason[REASON_SIZE];
	} entries[AUDIT_ENTRIES_MAX];
};

/* Returns the new entry's seq. The first is 1. */
uint64_t audit_add(struct audit *audit, const struct host *host, uint16_t port, bool allowed,
		   const char *reason);

/* Sets the bytes that went to the server and came from it, if that entry is still there. */
void audit_count(struct audit *audit, uint64_t seq, uint64_t sent, uint64_t received);

/* The names, each once and at most AUDIT_BLOCKED_MAX, that were denied at that time or later. */
json_t *audit_blocked_since(const struct audit *audit, double time);

/* The result of egress.log: the entries that follow `after`, and how many of those were lost. */
json_t *audit_to_json(const struct audit *audit, uint64_t after);
