/* The events that the proxy raises. It tells the keeper, which logs them. */
#pragma once

#include "common/loop.h"
#include "common/peer.h"
#include "proxy/host.h"

/*
 * A session chooses how often it is blocked, and must not crowd the other events out of their log.
 * So after a burst `blocked` comes once in each interval, and one host cannot use them all.
 */
#define NOTICE_BURST 32
#define NOTICE_INTERVAL_MS UINT64_C(10000)
#define NOTICE_REPEAT_MS (2 * NOTICE_INTERVAL_MS)

/* Every denial is counted, and the keeper is told at most this often. */
#define NOTICE_COUNT_MS 250

/* All zeroes has a whole burst to spend. */
struct notice_budget {
	uint64_t full_at_ms;
	size_t next;
	struct notice_recent {
		uint64_t until_ms;
		uint16_t port;
		struct host host;
	} recent[NOTICE_BURST];
};

struct notices {
	struct peer *keeper; /* Borrowed. */
	struct notice_budget budget;
	json_int_t skipped; /* Denials since the last `blocked`. */

	json_int_t uncounted;
	struct timer *count_delay; /* Made at the first denial. */
};

/* Whether a denial is to raise an event. If so, it has been paid for. */
bool notice_budget_spend(struct notice_budget *budget, const struct host *host, uint16_t port,
			 uint64_t now_ms);

void notice_blocked(struct notices *notices, const struct host *host, uint16_t port,
		    const char *reason);
/* As if nothing had been denied so far. */
void notice_forget(struct notices *notices);

void notice_ask(const struct notices *notices, const struct host *host, uint16_t port,
		double expires_at);

/* verdict is "allowed", "denied" or "expired". */
void notice_answered(const struct notices *notices, const struct host *host, uint16_t port,
		     const char *verdict);
