#include "proxy/scrub.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "common/base64.h"
#include "common/own.h"

/* A shorter piece of base64 turns up by chance, in images and hashes. */
#define BASE64_PIECE_MIN 8

/* One text, and how far the stream has got into it (Knuth, Morris and Pratt). */
struct scrub_text {
	struct scrub_text *next;
	uint8_t *bytes; /* Follows fallback, in the same allocation. */
	size_t size;
	size_t matched;
	size_t fallback[]; /* [i]: the longest proper prefix of bytes[0..i] that also ends it. */
};

/* How a server writes a value: bytes that are not listed, letters and digits stay. */
static const struct quoting {
	const char *unreserved; /* For percent-encoding: the punctuation that stays. */
	bool lower_case;
	const char *from;
	const char *to[5];
} quotings[] = {
	{ .from = "" },
	{ .from = "\"\\", .to = { "\\\"", "\\\\" } },
	{ .from = "\"\\/", .to = { "\\\"", "\\\\", "\\/" } },
	{ .from = "\"\\&<>", .to = { "\\\"", "\\\\", "\\u0026", "\\u003c", "\\u003e" } },
	{ .from = "&<>", .to = { "&amp;", "&lt;", "&gt;" } },
	{ .from = "&<>\"'", .to = { "&amp;", "&lt;", "&gt;", "&quot;", "&#39;" } },
	{ .from = "&<>\"'", .to = { "&amp;", "&lt;", "&gt;", "&quot;", "&#x27;" } },
	{ .from = "", .unreserved = "-._~" },
	{ .from = "", .unreserved = "-._~", .lower_case = true },
	{ .from = "", .unreserved = "-._~/" },
	{ .from = "", .unreserved = "-._~!*'()" },
	{ .from = " ", .to = { "+" }, .unreserved = "-._~" },
};

void scrub_finish(struct scrub *scrub)
{
	while (scrub->texts) {
		AUTO_FREE struct scrub_text *text = scrub->texts;

		scrub->texts = text->next;
		explicit_bzero(text->bytes, text->size);
	}
	buffer_finish(&scrub->held);
}

/* How much of the text is matched after one more byte. matched is less than its size. */
static size_t extend(const struct scrub_text *text, size_t matched, uint8_t byte)
{
	while (matched > 0 && text->bytes[matched] != byte)
		matched = text->fallback[matched - 1];
	return matched + (text->bytes[matched] == byte);
}

int scrub_add(struct scrub *scrub, const void *bytes, size_t size)
{
	struct scrub_text *text;

	if (size == 0)
		return 0;
	for (text = scrub->texts; text; text = text->next)
		if (text->size == size && memcmp(text->bytes, bytes, size) == 0)
			return 0;

	text = calloc(1, sizeof(*text) + size * (sizeof(text->fallback[0]) + 1));
	if (!text)
		return -ENOMEM;
	text->bytes = memcpy(text->fallback + size, bytes, size);
	text->size = size;
	for (size_t i = 1; i < size; i++)
		text->fallback[i] = extend(text, text->fallback[i - 1], text->bytes[i]);

	text->next = scrub->texts;
	scrub->texts = text;
	return 0;
}

static int quote_byte(const struct quoting *quoting, uint8_t byte, struct buffer *out)
{
	const char *listed = memchr(quoting->from, byte, strlen(quoting->from));

	if (listed)
		return buffer_append_text(out, quoting->to[listed - quoting->from]);
	if (!quoting->unreserved || isalnum(byte) ||
	    memchr(quoting->unreserved, byte, strlen(quoting->unreserved)))
		return buffer_append(out, &byte, 1);
	return buffer_printf(out, quoting->lower_case ? "%%%02x" : "%%%02X", byte);
}

static int add_quoted(struct scrub *scrub, const struct quoting *quoting, const uint8_t *value,
		      size_t size)
{
	AUTO_BUFFER struct buffer quoted = { 0 };

	for (size_t i = 0; i < size; i++)
		if (quote_byte(quoting, value[i], &quoted) < 0)
			return -ENOMEM;
	return scrub_add(scrub, quoted.data, quoted.size);
}

/* Adds the digits that the value alone decides, when `offset` other bytes precede it. */
static int add_base64(struct scrub *scrub, size_t offset, const void *value, size_t size)
{
	AUTO_BUFFER struct buffer plain = { 0 };
	AUTO_BUFFER struct buffer coded = { 0 };
	size_t first = (offset * 8 + 5) / 6;
	size_t end = (offset + size) * 8 / 6;

	if (end < first + BASE64_PIECE_MIN)
		return 0;
	if (buffer_append(&plain, "..", offset) < 0 || buffer_append(&plain, value, size) < 0 ||
	    base64_encode(&coded, plain.data, plain.size) < 0)
		return -ENOMEM;
	return scrub_add(scrub, coded.data + first, end - first);
}

int scrub_add_renderings(struct scrub *scrub, const void *value, size_t size)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(quotings); i++)
		r = add_quoted(scrub, &quotings[i], value, size);
	for (size_t offset = 0; r == 0 && offset < 3; offset++)
		r = add_base64(scrub, offset, value, size);
	return r;
}

/* Searches data, and masks in its copy at the end of held, which other texts may have masked. */
static void mask_text(struct scrub_text *text, const uint8_t *data, size_t size,
		      struct buffer *held)
{
	size_t start = held->size - size;
	size_t masked = 0;

	for (size_t i = 0; i < size; i++) {
		if (text->matched == 0) {
			const uint8_t *first = memchr(data + i, text->bytes[0], size - i);
			if (!first)
				return;
			i = (size_t)(first - data);
		}

		text->matched = extend(text, text->matched, data[i]);
		if (text->matched < text->size)
			continue;

		size_t end = start + i + 1;
		size_t from = end - text->size > masked ? end - text->size : masked;
		memset(held->data + from, SCRUB_MASK, end - from);
		masked = end;
		text->matched = text->fallback[text->size - 1];
	}
}

static int release(struct scrub *scrub, size_t size, struct buffer *out)
{
	if (size == 0)
		return 0;
	if (buffer_append(out, scrub->held.data, size) < 0)
		return -ENOMEM;
	buffer_consume(&scrub->held, size);
	return 0;
}

static void follow_line(struct scrub *scrub, const uint8_t *data, size_t size)
{
	size_t open = 0;

	while (open < size && data[size - 1 - open] >= ' ')
		open++;
	scrub->open_line = open < size ? open : scrub->open_line + size;
}

int scrub_feed(struct scrub *scrub, const void *data, size_t size, struct buffer *out)
{
	size_t undecided = 0;
	size_t reach = 0;

	if (size == 0)
		return 0;
	if (buffer_append(&scrub->held, data, size) < 0)
		return -ENOMEM;

	for (struct scrub_text *text = scrub->texts; text; text = text->next) {
		mask_text(text, data, size, &scrub->held);
		if (text->matched > undecided)
			undecided = text->matched;
		if (text->size - 1 > reach)
			reach = text->size - 1;
	}

	follow_line(scrub, data, size);
	size_t open = scrub->open_line < reach ? scrub->open_line : reach;
	return release(scrub, scrub->held.size - (open > undecided ? open : undecided), out);
}

int scrub_in_place(struct scrub *scrub, struct buffer *stream)
{
	AUTO_BUFFER struct buffer masked = { 0 };

	if (scrub_feed(scrub, stream->data, stream->size, &masked) < 0 ||
	    scrub_end(scrub, &masked) < 0)
		return -ENOMEM;
	if (masked.size > 0)
		memcpy(stream->data, masked.data, masked.size);
	return 0;
}

int scrub_end(struct scrub *scrub, struct buffer *out)
{
	for (struct scrub_text *text = scrub->texts; text; text = text->next)
		text->matched = 0;
	scrub->open_line = 0;
	return release(scrub, scrub->held.size, out);
}
