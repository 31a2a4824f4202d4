#include "proxy/notice.h"

#include <string.h>

#include "common/loop.h"
#include "common/text.h"

static bool is_recent(const struct notice_budget *budget, const struct host *host, uint16_t port,
		      uint64_t now_ms)
{
	for (size_t i = 0; i < NOTICE_BURST; i++) {
		const struct notice_recent *recent = &budget->recent[i];

		if (now_ms < recent->until_ms && recent->port == port &&
		    host_equal(&recent->host, host))
			return true;
	}
	return false;
}

bool notice_budget_spend(struct notice_budget *budget, const struct host *host, uint16_t port,
			 uint64_t now_ms)
{
	uint64_t owed_ms = budget->full_at_ms > now_ms ? budget->full_at_ms - now_ms : 0;

	owed_ms += NOTICE_INTERVAL_MS;
	if (owed_ms > NOTICE_BURST * NOTICE_INTERVAL_MS || is_recent(budget, host, port, now_ms))
		return false;

	budget->full_at_ms = now_ms + owed_ms;
	budget->recent[budget->next] =
		(struct notice_recent){ now_ms + NOTICE_REPEAT_MS, port, *host };
	budget->next = (budget->next + 1) % NOTICE_BURST;
	return true;
}

static void tell_count(void *context)
{
	struct notices *notices = context;

	if (notices->uncounted == 0)
		return;
	peer_notify(notices->keeper, "egress.denials",
		    json_pack("{sI}", "count", notices->uncounted));
	notices->uncounted = 0;
	timer_start(notices->count_delay, NOTICE_COUNT_MS);
}

static void count_denial(struct notices *notices)
{
	if (!notices->count_delay)
		notices->count_delay = timer_new(tell_count, notices);
	notices->uncounted++;
	if (!timer_is_running(notices->count_delay))
		tell_count(notices);
}

void notice_blocked(struct notices *notices, const struct host *host, uint16_t port,
		    const char *reason)
{
	count_denial(notices);
	if (!notice_budget_spend(&notices->budget, host, port, loop_now_ms())) {
		notices->skipped++;
		return;
	}
	peer_notify(notices->keeper, "egress.blocked",
		    json_pack("{ss si so sI}", "host", host->name, "port", port, "reason",
			      text_to_json(reason, strlen(reason)), "skipped", notices->skipped));
	notices->skipped = 0;
}

void notice_forget(struct notices *notices)
{
	timer_free(notices->count_delay);
	*notices = (struct notices){ .keeper = notices->keeper };
}

void notice_ask(const struct notices *notices, const struct host *host, uint16_t port,
		double expires_at)
{
	peer_notify(notices->keeper, "egress.ask",
		    json_pack("{ss si sf}", "host", host->name, "port", port, "expires_at",
			      expires_at));
}

void notice_answered(const struct notices *notices, const struct host *host, uint16_t port,
		     const char *verdict)
{
	peer_notify(notices->keeper, "egress.answered",
		    json_pack("{ss si ss}", "host", host->name, "port", port, "verdict", verdict));
}
