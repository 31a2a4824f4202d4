/*
 * The connections that have shown no credential. When there are too many, the oldest makes way,
 * so that those who only connect and wait cannot keep out one who has something to say.
 */
#pragma once

#include <stddef.h>
#include <sys/queue.h>

#include "common/loop.h"

/* All zeroes is not on the list. */
struct stranger {
	TAILQ_ENTRY(stranger) link;
	loop_fn *on_evict; /* Has to close the connection. It is off the list by then. */
	void *context;
};

void stranger_set_max(size_t max);

/* Borrows stranger, and may evict another. */
void stranger_add(struct stranger *stranger, loop_fn *on_evict, void *context);

/* May be repeated. */
void stranger_remove(struct stranger *stranger);

void stranger_evict_oldest(void);
