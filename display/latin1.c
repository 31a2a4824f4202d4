#include "display/latin1.h"

#include "common/text.h"

int latin1_decode(struct buffer *out, const uint8_t *bytes, size_t size)
{
	int r = buffer_reserve(out, 2 * size);

	for (size_t i = 0; r == 0 && i < size; i++) {
		if (bytes[i] >= 0x80)
			out->data[out->size++] = (uint8_t)(0xc0 | bytes[i] >> 6);
		out->data[out->size++] = bytes[i] >= 0x80 ? bytes[i] & 0xbf : bytes[i];
	}
	return r;
}

int latin1_encode(struct buffer *out, const uint8_t *text, size_t size)
{
	int r = buffer_reserve(out, size);

	for (size_t at = 0; r == 0 && at < size;) {
		uint32_t character;

		at += text_decode(text + at, size - at, &character);
		out->data[out->size++] = character <= 0xff ? (uint8_t)character : '?';
	}
	return r;
}
