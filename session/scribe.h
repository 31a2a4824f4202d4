/*
 * The scribe: a child of the keeper that appends to a recording's two files. A disk can block a
 * write for ever, and the keeper has a deadline to keep. The display handles hostile bytes, and so
 * gets a socket to the scribe and never the file.
 */
#pragma once

#include <stdint.h>

#include "common/journal.h"
#include "session/identity.h"
#include "session/program.h"

/*
 * The first byte of each of the keeper's messages. The scribe's only message is an int: the
 * negative errno for which it has stopped, -EFBIG at the limit. It then heeds only SCRIBE_LAST.
 */
enum scribe_order {
	SCRIBE_EVENT = 'e',  /* A line follows. */
	SCRIBE_LAST = 'l',   /* Likewise. There is always room for it, and the scribe then exits. */
	SCRIBE_FRAMES = 'f', /* With a stream of records, which replaces the one before. */
};

#define SCRIBE_MESSAGE_MAX (JOURNAL_EVENT_SIZE_MAX + KIB)

struct scribe_spec {
	int events_fd; /* Both are empty, and open for appending. The caller keeps them. */
	int frames_fd;
	uint64_t limit; /* In bytes, for the two together. */
	const struct identity *identity;
};

/* Returns a SOCK_SEQPACKET connection to it. When that closes, it writes what it has and exits. */
int scribe_start(const struct scribe_spec *spec, struct process *ret);
