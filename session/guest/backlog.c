#include "session/guest/backlog.h"

#include <string.h>

#include "common/own.h"

struct backlog_piece {
	STAILQ_ENTRY(backlog_piece) link;
	enum stream stream;
	size_t size;
	uint8_t data[];
};

void backlog_init(struct backlog *backlog, size_t cost_max)
{
	*backlog = (struct backlog){ .cost_max = cost_max };
	STAILQ_INIT(&backlog->pieces);
}

static bool is_awaited(const struct backlog *backlog, const struct backlog_piece *piece)
{
	const struct backlog_cursor *cursor;

	LIST_FOREACH(cursor, &backlog->cursors, link)
		if (cursor->next == piece)
			return true;
	return false;
}

static void trim(struct backlog *backlog)
{
	while (backlog_is_full(backlog) && !is_awaited(backlog, STAILQ_FIRST(&backlog->pieces))) {
		AUTO_FREE struct backlog_piece *piece = STAILQ_FIRST(&backlog->pieces);

		STAILQ_REMOVE_HEAD(&backlog->pieces, link);
		backlog->cost -= sizeof(*piece) + piece->size;
		backlog->dropped += piece->size;
	}
}

void backlog_forget(struct backlog *backlog)
{
	backlog->cost_max = 0;
	trim(backlog);
}

int backlog_add(struct backlog *backlog, enum stream stream, const void *data, size_t size)
{
	struct backlog_piece *piece = malloc(sizeof(*piece) + size);
	struct backlog_cursor *cursor;

	if (!piece)
		return -ENOMEM;
	*piece = (struct backlog_piece){ .stream = stream, .size = size };
	memcpy(piece->data, data, size);
	STAILQ_INSERT_TAIL(&backlog->pieces, piece, link);
	backlog->cost += sizeof(*piece) + size;

	LIST_FOREACH(cursor, &backlog->cursors, link)
		if (!cursor->next)
			cursor->next = piece;
	trim(backlog);
	return 0;
}

bool backlog_is_full(const struct backlog *backlog)
{
	return backlog->cost > backlog->cost_max;
}

void backlog_open(struct backlog *backlog, struct backlog_cursor *cursor)
{
	cursor->backlog = backlog;
	cursor->next = STAILQ_FIRST(&backlog->pieces);
	LIST_INSERT_HEAD(&backlog->cursors, cursor, link);
}

void backlog_close(struct backlog_cursor *cursor)
{
	LIST_REMOVE(cursor, link);
	trim(cursor->backlog);
}

int backlog_read(struct backlog_cursor *cursor, size_t enough, struct buffer *out)
{
	if (!cursor->next)
		return -EAGAIN;

	enum stream stream = cursor->next->stream;
	do {
		if (buffer_append(out, cursor->next->data, cursor->next->size) < 0)
			return -ENOMEM;
		cursor->next = STAILQ_NEXT(cursor->next, link);
	} while (cursor->next && cursor->next->stream == stream && out->size < enough);

	trim(cursor->backlog);
	return (int)stream;
}
