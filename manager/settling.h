/*
 * Waiting for a session's screen. The display knows whether the pixels are quiet, and the page
 * worker whether the browser is loading. The screen has settled when the one says so right after
 * the other.
 */
#pragma once

#include "manager/session.h"

#define SETTLING_TIMEOUT_MAX_MS 300000

struct settling {
	struct session *session;
	json_int_t lookout;

	/* Called once after each start and each wait, and never before that returns. */
	void (*on_done)(void *context, const struct fault *fault);
	void *context;

	bool needs_change, needs_quiet;
	uint64_t began_ms, timeout_ms;

	/* The outcome of a wait: whether it got there, and `changed`, `url` and `title`. */
	bool reached;
	json_t *seen;
};

/* The caller has set session, on_done and context. Takes params, those of lookout.start. */
int settling_start(struct settling *settling, json_t *params, struct fault *fault);

/* Waits for a change since the start, and then for quiet, whichever of them is asked for. */
int settling_wait(struct settling *settling, bool change, bool quiet, uint64_t timeout_ms,
		  struct fault *fault);

void settling_finish(struct settling *settling);
