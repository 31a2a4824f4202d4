/*
 * Reads big-endian wire formats without leaving their bounds. A read past the end gives zeroes and
 * marks the cursor as overrun, so a parser can check once, when it has read a whole structure.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
	const uint8_t *data;
	size_t size;
	bool overrun;
};

/* Moves past `size` bytes, and returns a cursor over them. */
static inline struct cursor cursor_take(struct cursor *cursor, size_t size)
{
	if (cursor->overrun || size > cursor->size) {
		*cursor = (struct cursor){ .data = cursor->data, .overrun = true };
		return *cursor;
	}

	struct cursor taken = { .data = cursor->data, .size = size };
	cursor->data += size;
	cursor->size -= size;
	return taken;
}

static inline uint32_t cursor_number(struct cursor *cursor, size_t width)
{
	struct cursor bytes = cursor_take(cursor, width);
	uint32_t number = 0;

	for (size_t i = 0; i < bytes.size; i++)
		number = number << 8 | bytes.data[i];
	return number;
}

/* A length of `width` bytes, and then that many bytes. */
static inline struct cursor cursor_vector(struct cursor *cursor, size_t width)
{
	return cursor_take(cursor, cursor_number(cursor, width));
}

/* Whether exactly all of it has been read. */
static inline bool cursor_is_spent(const struct cursor *cursor)
{
	return !cursor->overrun && cursor->size == 0;
}
