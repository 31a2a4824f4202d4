/*
 * Tells a session's keeper when it is in use, for `idle_s`. The keeper hears only where a run of
 * uses starts and ends, so a call within one costs a reading of the clock.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct session;

/* A session's. All zeroes to start with. */
struct use {
	unsigned int holds;
	uint64_t last_ms;
	bool keeper_knows; /* That a run is going on. */
	struct timer *quiet;
};

void use_touch(struct session *session);

/* It is in use from one to the other, except while it is paused. */
void use_begin(struct session *session);
void use_end(struct session *session);

void use_finish(struct use *use);
