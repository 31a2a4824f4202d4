#include "common/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

size_t text_decode(const uint8_t *data, size_t size, uint32_t *ret_character)
{
	uint8_t lead = data[0];

	*ret_character = lead < 0x80 ? lead : TEXT_INVALID;
	if (lead < 0xc2 || lead > 0xf4)
		return 1;

	/* The second byte's range is what rules out overlong forms, surrogates and too much. */
	size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
	int low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	int high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
	uint32_t character = lead & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if (i >= size || data[i] < low || data[i] > high)
			return i;
		character = character << 6 | (data[i] & 0x3fU);
		low = 0x80;
		high = 0xbf;
	}
	*ret_character = character;
	return length;
}

static bool is_valid(uint32_t character)
{
	return character != TEXT_INVALID;
}

bool text_is_inert(uint32_t c)
{
	bool control = c < 0x20 || (c >= 0x7f && c <= 0x9f);
	bool layout = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

	return is_valid(c) && !control && !layout;
}

static int append_replacement(struct buffer *out, const uint8_t *bytes, size_t size)
{
	(void)bytes;
	(void)size;
	return buffer_append_text(out, "\xef\xbf\xbd");
}

static int append_hex_escapes(struct buffer *out, const uint8_t *bytes, size_t size)
{
	int r = 0;

	for (size_t i = 0; i < size && r == 0; i++)
		r = buffer_printf(out, "\\x%02x", bytes[i]);
	return r;
}

/* Copies the characters that `keep` accepts, and gives each of the others to `replace`. */
static inline int append_filtered(struct buffer *out, const uint8_t *data, size_t size,
				  bool (*keep)(uint32_t),
				  int (*replace)(struct buffer *, const uint8_t *, size_t))
{
	size_t copied = 0;

	for (size_t at = 0, length; at < size; at += length) {
		uint32_t character;

		length = text_decode(data + at, size - at, &character);
		if (keep(character))
			continue;
		if (buffer_append(out, data + copied, at - copied) < 0 ||
		    replace(out, data + at, length) < 0)
			return -ENOMEM;
		copied = at + length;
	}
	return size > copied ? buffer_append(out, data + copied, size - copied) : 0;
}

int text_append_valid(struct buffer *out, const void *data, size_t size)
{
	return append_filtered(out, data, size, is_valid, append_replacement);
}

int text_append_escaped(struct buffer *out, const void *data, size_t size)
{
	return append_filtered(out, data, size, text_is_inert, append_hex_escapes);
}

json_t *text_to_json(const void *data, size_t size)
{
	AUTO_BUFFER struct buffer valid = { 0 };

	if (text_append_valid(&valid, data, size) < 0 || buffer_terminate(&valid) < 0)
		return NULL;
	return json_stringn_nocheck((const char *)valid.data, valid.size);
}

static bool is_space(uint32_t c)
{
	return c == ' ' || (c >= '\t' && c <= '\r') || c == 0xa0 || (c >= 0x2000 && c <= 0x200f) ||
	       c == 0x202f || c == 0x2060 || c == 0x3000 || c == 0xfeff;
}

size_t text_trim(const char **text, size_t size)
{
	size_t start = 0, end = 0;

	for (size_t at = 0, length; at < size; at += length) {
		uint32_t character;

		length = text_decode((const uint8_t *)*text + at, size - at, &character);
		if (is_space(character))
			continue;
		if (end == 0)
			start = at;
		end = at + length;
	}
	*text += start;
	return end - start;
}

int text_parse_integer(const char *text, long long min, long long max, long long *ret)
{
	const char *digits = text + (text[0] == '-');

	if (!digits[0] || digits[strspn(digits, "0123456789")])
		return -EINVAL;

	errno = 0;
	long long value = strtoll(text, NULL, 10);
	if (errno != 0 || value < min || value > max)
		return -ERANGE;
	*ret = value;
	return 0;
}

void text_hex(const void *data, size_t size, char *ret_text)
{
	static const char digits[] = "0123456789abcdef";
	const uint8_t *bytes = data;

	for (size_t i = 0; i < size; i++) {
		*ret_text++ = digits[bytes[i] >> 4];
		*ret_text++ = digits[bytes[i] & 0xf];
	}
	*ret_text = '\0';
}

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_equal(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}
