/* Asks a page for a sign of life while an errand waits, to tell a busy page from a slow site. */
#pragma once

#include "common/loop.h"
#include "session/page/tabs.h"

struct pulse;

struct pulse_options {
	struct tab *const *tab; /* Read anew each time. The asking ends when it finds NULL there. */
	uint64_t timeout_ms;	/* The errand's. */
	bool asks_once;
	loop_fn *on_silence; /* Never called from within pulse_start. It may free the pulse. */
	void *context;
};

struct pulse *pulse_start(const struct pulse_options *options);

/* These accept NULL. The owner frees it at the latest when the tab's page is detached. */
bool pulse_is_awaited(const struct pulse *pulse);
void pulse_free(struct pulse *pulse);
