#include "common/base64.h"

#include <errno.h>
#include <string.h>

static const uint8_t alphabet[] =
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static void encode_group(const uint8_t in[3], uint8_t out[4])
{
	uint32_t bits = (uint32_t)in[0] << 16 | (uint32_t)in[1] << 8 | in[2];

	out[0] = alphabet[bits >> 18];
	out[1] = alphabet[bits >> 12 & 63];
	out[2] = alphabet[bits >> 6 & 63];
	out[3] = alphabet[bits & 63];
}

int base64_encode(struct buffer *out, const void *data, size_t size)
{
	const uint8_t *in = data;
	size_t encoded_size = (size + 2) / 3 * 4;

	int r = buffer_reserve(out, encoded_size);
	if (r < 0)
		return r;

	uint8_t *end = out->data + out->size;
	for (; size >= 3; size -= 3, in += 3, end += 4)
		encode_group(in, end);
	if (size > 0) {
		uint8_t last[3] = { 0 };

		memcpy(last, in, size);
		encode_group(last, end);
		memset(end + size + 1, '=', 3 - size);
	}
	out->size += encoded_size;
	return 0;
}

int base64_decode(struct buffer *out, const char *text, size_t size)
{
	uint8_t values[256];
	size_t digits = 0, padding = 0, written = 0;
	uint32_t bits = 0;

	int r = buffer_reserve(out, size / 4 * 3 + 3);
	if (r < 0)
		return r;

	memset(values, 0xff, sizeof(values));
	for (uint8_t i = 0; i < 64; i++)
		values[alphabet[i]] = i;

	for (size_t i = 0; i < size; i++) {
		uint8_t value = values[(uint8_t)text[i]];

		if (value < 64 && padding == 0) {
			bits = bits << 6 | value;
			if (++digits % 4 != 1)
				out->data[out->size + written++] =
					(uint8_t)(bits >> (4 - digits % 4) % 4 * 2);
		} else if (text[i] == '=') {
			padding++;
		} else if (text[i] != '\n' && text[i] != '\r') {
			return -EINVAL;
		}
	}
	if (digits % 4 == 1 || (padding > 0 && padding != (4 - digits % 4) % 4))
		return -EINVAL;
	out->size += written;
	return 0;
}
