#define ZLIB_CONST
#include "display/rfb_clipboard.h"

#include <endian.h>
#include <errno.h>
#include <rfb/rfbproto.h>
#include <string.h>
#include <zlib.h>

#include "common/limits.h"
#include "common/text.h"
#include "display/latin1.h"

#define WORD_SIZE sizeof(uint32_t)

/* Text of nothing but line breaks, each of two bytes, and its NUL. */
#define INFLATED_MAX (2 * (size_t)CLIPBOARD_MAX + 1)

static uint32_t get_word(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return be32toh(word);
}

static int append_word(struct buffer *out, uint32_t value)
{
	uint32_t word = htobe32(value);

	return buffer_append(out, &word, sizeof(word));
}

/* Viewers flush the stream and do not end it, so all that counts is that the bytes come out. */
static int inflate_exactly(z_stream *stream, uint8_t *out, size_t size)
{
	stream->next_out = out;
	stream->avail_out = (uInt)size;
	inflate(stream, Z_SYNC_FLUSH);
	return stream->avail_out == 0 ? 0 : -EPROTO;
}

/* Text is the first of the formats, so the others are never inflated. */
static int inflate_text(z_stream *stream, struct buffer *text)
{
	AUTO_BUFFER struct buffer raw = { 0 };
	uint8_t word[WORD_SIZE];

	int r = inflate_exactly(stream, word, sizeof(word));
	if (r < 0)
		return r;

	size_t size = get_word(word);
	if (size == 0 || size > INFLATED_MAX)
		return 0;

	r = buffer_reserve(&raw, size);
	if (r == 0)
		r = inflate_exactly(stream, raw.data, size);
	if (r < 0)
		return r;

	for (size_t i = 0; i < size && raw.data[i] != '\0'; i++)
		if (raw.data[i] != '\r' || i + 1 == size || raw.data[i + 1] != '\n')
			raw.data[raw.size++] = raw.data[i];
	return text_append_valid(text, raw.data, raw.size);
}

static int read_extended(const uint8_t *body, size_t size, uint32_t *ret_flags, struct buffer *text)
{
	const uint32_t with_text = RFB_CLIPBOARD_PROVIDE | RFB_CLIPBOARD_TEXT;

	if (size < WORD_SIZE)
		return -EPROTO;

	*ret_flags = get_word(body);
	if ((*ret_flags & (RFB_CLIPBOARD_CAPS | with_text)) != with_text)
		return 0;

	z_stream stream = { .next_in = body + WORD_SIZE, .avail_in = (uInt)(size - WORD_SIZE) };
	if (inflateInit(&stream) != Z_OK)
		return -ENOMEM;

	int r = inflate_text(&stream, text);
	inflateEnd(&stream);
	return r;
}

int rfb_clipboard_parse(const uint8_t *body, size_t size, bool is_extended, uint32_t *ret_flags,
			struct buffer *text)
{
	uint32_t flags = RFB_CLIPBOARD_PROVIDE | RFB_CLIPBOARD_TEXT;

	int r = is_extended ? read_extended(body, size, &flags, text)
			    : latin1_decode(text, body, size);
	if (r < 0)
		return r;
	if (text->size > CLIPBOARD_MAX)
		buffer_finish(text);
	*ret_flags = flags;
	return 0;
}

/* A negative length is what marks an extended message. */
static int write_message(struct buffer *out, const struct buffer *body, bool is_extended)
{
	uint32_t size = (uint32_t)body->size;

	if (append_word(out, (uint32_t)rfbServerCutText << 24) < 0 ||
	    append_word(out, is_extended ? -size : size) < 0)
		return -ENOMEM;
	return size > 0 ? buffer_append(out, body->data, size) : 0;
}

int rfb_clipboard_write_action(struct buffer *out, uint32_t action)
{
	AUTO_BUFFER struct buffer body = { 0 };

	if (action == RFB_CLIPBOARD_CAPS)
		action |= RFB_CLIPBOARD_REQUEST | RFB_CLIPBOARD_NOTIFY | RFB_CLIPBOARD_PROVIDE;

	/* With CAPS goes the most text that may come unasked. */
	int r = append_word(&body, action | RFB_CLIPBOARD_TEXT);
	if (r == 0 && action & RFB_CLIPBOARD_CAPS)
		r = append_word(&body, CLIPBOARD_MAX);
	return r < 0 ? r : write_message(out, &body, true);
}

static int write_provide(const struct buffer *text, struct buffer *body)
{
	AUTO_BUFFER struct buffer raw = { 0 };

	if (append_word(&raw, 0) < 0 || buffer_reserve(&raw, 2 * text->size + 1) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < text->size; i++) {
		if (text->data[i] == '\n' && (i == 0 || text->data[i - 1] != '\r'))
			raw.data[raw.size++] = '\r';
		raw.data[raw.size++] = text->data[i];
	}
	raw.data[raw.size++] = '\0';

	uint32_t length = htobe32((uint32_t)(raw.size - WORD_SIZE));
	uLongf size = compressBound(raw.size);

	memcpy(raw.data, &length, sizeof(length));
	if (append_word(body, RFB_CLIPBOARD_PROVIDE | RFB_CLIPBOARD_TEXT) < 0 ||
	    buffer_reserve(body, size + 1) < 0)
		return -ENOMEM;

	/* Flushed and not ended, as viewers do it. */
	z_stream stream = {
		.next_in = raw.data,
		.avail_in = (uInt)raw.size,
		.next_out = body->data + body->size,
		.avail_out = (uInt)size + 1,
	};
	if (deflateInit(&stream, Z_BEST_SPEED) != Z_OK)
		return -ENOMEM;

	bool is_whole = deflate(&stream, Z_SYNC_FLUSH) == Z_OK && stream.avail_in == 0;
	body->size += stream.total_out;
	deflateEnd(&stream);
	return is_whole ? 0 : -ENOMEM;
}

int rfb_clipboard_write_text(struct buffer *out, const struct buffer *text, bool is_extended)
{
	AUTO_BUFFER struct buffer body = { 0 };

	int r = is_extended ? write_provide(text, &body)
			    : latin1_encode(&body, text->data, text->size);
	return r < 0 ? r : write_message(out, &body, is_extended);
}
