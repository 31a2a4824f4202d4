#include "common/filename.h"

#include <string.h>

#include "common/own.h"
#include "common/text.h"

#define ESCAPE_BASE 0x10fe00U
#define ESCAPE_SIZE 4

/* Only a byte from 0x80 up can be invalid. */
static bool is_escape(uint32_t character)
{
	return character >= ESCAPE_BASE + 0x80 && character <= ESCAPE_BASE + 0xff;
}

static uint8_t *put_escape(uint8_t *out, uint8_t byte)
{
	uint32_t character = ESCAPE_BASE + byte;

	*out++ = (uint8_t)(0xf0 | character >> 18);
	for (int shift = 12; shift >= 0; shift -= 6)
		*out++ = (uint8_t)(0x80 | (character >> shift & 0x3f));
	return out;
}

char *filename_escape(const char *bytes)
{
	const uint8_t *in = (const uint8_t *)bytes;
	size_t size = strlen(bytes);
	uint8_t *text = must_alloc(size * ESCAPE_SIZE + 1);
	uint8_t *out = text;

	for (size_t at = 0, length; at < size; at += length) {
		uint32_t character;

		length = text_decode(in + at, size - at, &character);
		if (character != TEXT_INVALID && !is_escape(character))
			out = mempcpy(out, in + at, length);
		else
			for (size_t i = 0; i < length; i++)
				out = put_escape(out, in[at + i]);
	}
	return (char *)text;
}

char *filename_unescape(const char *text)
{
	const uint8_t *in = (const uint8_t *)text;
	size_t size = strlen(text);
	uint8_t *bytes = must_alloc(size + 1);
	uint8_t *out = bytes;

	for (size_t at = 0, length; at < size; at += length) {
		uint32_t character;

		length = text_decode(in + at, size - at, &character);
		if (is_escape(character))
			*out++ = (uint8_t)(character - ESCAPE_BASE);
		else
			out = mempcpy(out, in + at, length);
	}
	return (char *)bytes;
}
