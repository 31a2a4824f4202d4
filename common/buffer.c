#include "common/buffer.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/own.h"

#define BUFFER_CAPACITY_MIN 256

void buffer_finish(struct buffer *buffer)
{
	free(buffer->memory);
	*buffer = (struct buffer){ 0 };
}

struct buffer buffer_take(struct buffer *buffer)
{
	struct buffer taken = *buffer;

	*buffer = (struct buffer){ 0 };
	return taken;
}

size_t buffer_room(const struct buffer *buffer)
{
	if (!buffer->memory)
		return 0;
	return buffer->capacity - (size_t)(buffer->data - buffer->memory) - buffer->size;
}

int buffer_reserve(struct buffer *buffer, size_t more)
{
	if (buffer->memory && buffer_room(buffer) >= more)
		return 0;
	if (more > SIZE_MAX / 4 - buffer->size)
		return -ENOMEM;

	if (buffer->memory && buffer->data != buffer->memory) {
		memmove(buffer->memory, buffer->data, buffer->size);
		buffer->data = buffer->memory;
	}

	/* Half as much again as it holds, so that neither growing nor moving becomes quadratic. */
	size_t capacity = buffer->size + buffer->size / 2 + more;
	if (capacity < BUFFER_CAPACITY_MIN)
		capacity = BUFFER_CAPACITY_MIN;
	if (buffer->memory && capacity <= buffer->capacity)
		return 0;

	uint8_t *memory = realloc(buffer->memory, capacity);
	if (!memory)
		return -ENOMEM;
	buffer->data = buffer->memory = memory;
	buffer->capacity = capacity;
	return 0;
}

int buffer_append(struct buffer *buffer, const void *data, size_t size)
{
	int r = buffer_reserve(buffer, size);
	if (r < 0)
		return r;

	if (size > 0)
		memcpy(buffer->data + buffer->size, data, size);
	buffer->size += size;
	return 0;
}

int buffer_append_text(struct buffer *buffer, const char *text)
{
	return buffer_append(buffer, text, strlen(text));
}

int buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int size = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (size < 0)
		return -ENOMEM;

	int r = buffer_append(buffer, text, (size_t)size);
	free(text);
	return r;
}

int buffer_terminate(struct buffer *buffer)
{
	int r = buffer_reserve(buffer, 1);
	if (r < 0)
		return r;

	buffer->data[buffer->size] = '\0';
	return 0;
}

void buffer_consume(struct buffer *buffer, size_t size)
{
	assert(size <= buffer->size);
	buffer->size -= size;
	buffer->data = buffer->size > 0 ? buffer->data + size : buffer->memory;
}
