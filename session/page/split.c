#include "session/page/split.h"

#include <string.h>

#include "common/limits.h"

/* The memory of a larger message is given back. */
#define CAPACITY_KEPT MIB

static void add(struct split *split, const uint8_t *data, size_t size)
{
	struct buffer *partial = &split->partial;

	if (!split->is_cut && size <= split->message_max - partial->size &&
	    buffer_append(partial, data, size) == 0)
		return;

	split->is_cut = true;
	if (partial->size >= SPLIT_HEAD_SIZE) {
		partial->size = SPLIT_HEAD_SIZE;
		return;
	}
	size_t missing = SPLIT_HEAD_SIZE - partial->size;
	(void)buffer_append(partial, data, size < missing ? size : missing);
}

static void end_message(struct split *split)
{
	struct buffer *partial = &split->partial;

	if (buffer_terminate(partial) == 0)
		split->on_message((char *)partial->data, partial->size, !split->is_cut,
				  split->context);
	split->is_cut = false;
	partial->size = 0;
	if (partial->capacity > CAPACITY_KEPT)
		buffer_finish(partial);
}

void split_feed(struct split *split, const uint8_t *data, size_t size)
{
	for (const uint8_t *end; (end = memchr(data, 0, size)); data = end + 1) {
		add(split, data, (size_t)(end - data));
		end_message(split);
		size -= (size_t)(end + 1 - data);
	}
	add(split, data, size);
}
