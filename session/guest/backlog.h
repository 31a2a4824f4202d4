/*
 * A process's recent output, both streams in the order they were read. The oldest goes first, but
 * never before every cursor has passed it.
 */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "common/buffer.h"
#include "common/limits.h"

enum stream {
	STREAM_STDOUT,
	STREAM_STDERR,
	STREAM_COUNT,
};

struct backlog {
	STAILQ_HEAD(, backlog_piece) pieces;
	LIST_HEAD(, backlog_cursor) cursors;
	size_t cost; /* The memory that the pieces take. */
	size_t cost_max;
	uint64_t dropped; /* Bytes of output that have gone. */
};

struct backlog_cursor {
	LIST_ENTRY(backlog_cursor) link;
	struct backlog *backlog;
	const struct backlog_piece *next; /* NULL at the end. */
};

/* The backlog must not move afterwards. */
void backlog_init(struct backlog *backlog, size_t cost_max);

/* Drops all that no cursor needs, now and from now on. With no cursor, that frees everything. */
void backlog_forget(struct backlog *backlog);

/* Takes the data even when it is full. It is for the caller to stop adding. */
int backlog_add(struct backlog *backlog, enum stream stream, const void *data, size_t size);

/* Whether a cursor keeps it past its limit. */
bool backlog_is_full(const struct backlog *backlog);

/* Starts at the oldest output. The cursor must not move until it is closed. */
void backlog_open(struct backlog *backlog, struct backlog_cursor *cursor);
void backlog_close(struct backlog_cursor *cursor);

/*
 * Appends what comes next to out, until the stream changes or out holds `enough`. Returns that
 * stream, -EAGAIN at the end, or -ENOMEM.
 */
int backlog_read(struct backlog_cursor *cursor, size_t enough, struct buffer *out);
