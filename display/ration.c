#include "display/ration.h"

#include <errno.h>
#include <sys/param.h>

void ration_count_update(struct ration *ration, size_t size, size_t viewers, uint64_t now_ms)
{
	uint64_t cost_ms = (uint64_t)size * viewers / RATION_BYTES_PER_MS;

	ration->paid_at_ms = MIN(MAX(ration->paid_at_ms, now_ms) + cost_ms,
				 now_ms + RATION_BURST_MS + RATION_REST_MS_MAX);
}

uint64_t ration_ready_ms(const struct ration *ration)
{
	return MAX(ration->paid_at_ms, RATION_BURST_MS) - RATION_BURST_MS;
}

int ration_count_message(struct ration *ration, bool is_request, uint64_t now_ms)
{
	if (now_ms >= ration->period_end_ms) {
		ration->period_end_ms = now_ms + RATION_PERIOD_MS;
		ration->messages = ration->requests = 0;
	}
	ration->messages++;
	ration->requests += is_request;
	return ration->messages > RATION_MESSAGES_MAX || ration->requests > RATION_REQUESTS_MAX
		       ? -EDQUOT
		       : 0;
}
