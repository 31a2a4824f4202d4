/*
 * One viewer's share of the machine. All that viewers are sent passes through the manager, which
 * also carries the agent's calls, so a viewer that has had its share skips frames.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For all the viewers of a session together, in equal parts. */
#define RATION_BYTES_PER_MS 48000

/* How far ahead of its share a viewer may get, and how long it has to rest at most. */
#define RATION_BURST_MS 250
#define RATION_REST_MS_MAX 1000

/* More than this in one period is a flood. Requests are the messages that the library reads. */
#define RATION_PERIOD_MS 5000
#define RATION_MESSAGES_MAX 200000
#define RATION_REQUESTS_MAX 5000

/* Starts as all zeroes. */
struct ration {
	uint64_t paid_at_ms; /* When its share will have covered what it was sent. */

	uint64_t period_end_ms;
	size_t messages;
	size_t requests;
};

void ration_count_update(struct ration *ration, size_t size, size_t viewers, uint64_t now_ms);

/* From when it may have another update. */
uint64_t ration_ready_ms(const struct ration *ration);

/* Returns -EDQUOT for a flood. */
int ration_count_message(struct ration *ration, bool is_request, uint64_t now_ms);
