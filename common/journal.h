/* The latest events of one session, oldest first. Each is a JSON object with a rising `seq`. */
#pragma once

#include <jansson.h>

#include "common/limits.h"

/* Past either of these the oldest go. The size is that of their compact JSON. */
#define JOURNAL_EVENTS_MAX 1024
#define JOURNAL_SIZE_MAX (256 * KIB)

#define JOURNAL_EVENT_SIZE_MAX (8 * KIB)

/* All zeroes is an empty journal. */
struct journal {
	json_t *events; /* An array, or NULL. */
	size_t size;
	json_int_t last_seq;
};

void journal_finish(struct journal *journal);

/* Keeps a reference. Returns -EEXIST unless its `seq` is past the last, or -EMSGSIZE. */
int journal_add(struct journal *journal, json_t *event);

/* Borrows the oldest event that is held whose `seq` is past `after`. NULL if there is none. */
json_t *journal_next(const struct journal *journal, json_int_t after);
