/* A growing run of bytes, filled at the back and consumed from the front. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* All zeroes is an empty buffer. The contents are data[0..size). */
struct buffer {
	uint8_t *data;
	size_t size;
	uint8_t *memory;
	size_t capacity;
};

#define AUTO_BUFFER __attribute__((cleanup(buffer_finish)))

/* Frees the memory, and leaves an empty buffer that can be used again. */
void buffer_finish(struct buffer *buffer);

/* Hands the contents on, and leaves the buffer empty. */
struct buffer buffer_take(struct buffer *buffer);

/* Makes room for `more` bytes at data + size. Pointers into the buffer become invalid. */
int buffer_reserve(struct buffer *buffer, size_t more);

/* How many bytes fit at data + size. A caller that fills them adds to size. */
size_t buffer_room(const struct buffer *buffer);

int buffer_append(struct buffer *buffer, const void *data, size_t size);
int buffer_append_text(struct buffer *buffer, const char *text);
int buffer_printf(struct buffer *buffer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Puts a NUL after the contents, without counting it, so that data is a C string. */
int buffer_terminate(struct buffer *buffer);

/* Drops the first `size` bytes. They stay readable until the buffer next grows. */
void buffer_consume(struct buffer *buffer, size_t size);
