/* An input is texts to blot out, one a line, then an empty line, and then a stream. */
#include <jansson.h>

#include "common/base64.h"
#include "common/own.h"
#include "proxy/scrub.h"
#include "tests/fuzz/fuzz.h"

#define TEXTS_MAX 4
#define TEXT_SIZE_MAX 64

/* The shortest value of which base64 always has a piece long enough to be looked for. */
#define BASE64_VALUE_MIN 7

struct text {
	const uint8_t *data;
	size_t size;
};

struct input {
	struct text texts[TEXTS_MAX];
	size_t count;
	struct text stream;
};

static struct input read_input(const uint8_t *data, size_t size)
{
	struct input input = { 0 };
	const uint8_t *end;

	while (input.count < TEXTS_MAX && (end = memchr(data, '\n', size))) {
		struct text line = { data, (size_t)(end - data) };

		data += line.size + 1;
		size -= line.size + 1;
		if (line.size == 0 || line.size > TEXT_SIZE_MAX)
			break;
		input.texts[input.count++] = line;
	}
	input.stream = (struct text){ data, size };
	return input;
}

/* The contract of scrub.h, by the slowest and plainest means. */
static void mask_plainly(const struct input *input, struct buffer *out)
{
	const struct text *stream = &input->stream;

	REQUIRE(buffer_append(out, stream->data, stream->size) == 0);
	for (const struct text *text = input->texts; text < input->texts + input->count; text++)
		for (size_t at = 0; at + text->size <= stream->size; at++)
			if (memcmp(stream->data + at, text->data, text->size) == 0)
				memset(out->data + at, SCRUB_MASK, text->size);
}

/* Of the first `fed` bytes: the start of a text, or the open line as far as a text could reach. */
static size_t size_held(const struct input *input, size_t fed)
{
	const uint8_t *end = input->stream.data + fed;
	size_t held = 0;

	for (const struct text *text = input->texts; text < input->texts + input->count; text++) {
		bool open = true;

		for (size_t size = 1; size < text->size && size <= fed; size++) {
			open = open && *(end - size) >= ' ';
			if (size > held && (open || memcmp(end - size, text->data, size) == 0))
				held = size;
		}
	}
	return held;
}

static bool has_control(const struct text *text)
{
	for (size_t i = 0; i < text->size; i++)
		if (text->data[i] < ' ')
			return true;
	return false;
}

static void check_held(const struct input *input, size_t fed, size_t held)
{
	size_t least = size_held(input, fed);
	bool masks_control = false;
	size_t longest = 1;

	for (const struct text *text = input->texts; text < input->texts + input->count; text++) {
		masks_control = masks_control || has_control(text);
		longest = text->size > longest ? text->size : longest;
	}

	/* A control character that has been masked no longer ends a line. */
	REQUIRE(masks_control ? held >= least && held < longest : held == least);
}

static void check_reads(struct scrub *scrub, const struct input *input, struct pieces pieces,
			const struct buffer *expected)
{
	AUTO_BUFFER struct buffer piece = { 0 };
	AUTO_BUFFER struct buffer out = { 0 };

	while (pieces_next(&pieces, &piece)) {
		size_t fed = input->stream.size - pieces.size;

		REQUIRE(scrub_feed(scrub, piece.data, piece.size, &out) == 0);
		check_held(input, fed, fed - out.size);
		buffer_consume(&piece, piece.size);
	}
	REQUIRE(scrub_end(scrub, &out) == 0);
	REQUIRE(fuzz_equal(&out, expected));
}

/* One scrubber takes all three streams, so what one leaves behind would show in the next. */
static void check_texts(const struct input *input)
{
	const struct text *stream = &input->stream;
	AUTO_BUFFER struct buffer expected = { 0 };
	struct scrub scrub = { 0 };

	mask_plainly(input, &expected);
	for (size_t i = 0; i < input->count; i++)
		REQUIRE(scrub_add(&scrub, input->texts[i].data, input->texts[i].size) == 0);
	check_reads(&scrub, input, pieces_whole(stream->data, stream->size), &expected);
	check_reads(&scrub, input, pieces_finest(stream->data, stream->size), &expected);
	check_reads(&scrub, input, pieces_uneven(stream->data, stream->size), &expected);
	scrub_finish(&scrub);
}

static void scrub_all(struct scrub *scrub, const void *data, size_t size, struct buffer *out)
{
	struct pieces pieces = pieces_uneven(data, size);
	AUTO_BUFFER struct buffer piece = { 0 };

	while (pieces_next(&pieces, &piece)) {
		REQUIRE(scrub_feed(scrub, piece.data, piece.size, out) == 0);
		buffer_consume(&piece, piece.size);
	}
	REQUIRE(scrub_end(scrub, out) == 0 && out->size == size);
}

static void require_masked(struct scrub *scrub, const void *data, size_t size, size_t from,
			   size_t to)
{
	AUTO_BUFFER struct buffer out = { 0 };

	scrub_all(scrub, data, size, &out);
	for (size_t i = from; i < to; i++)
		REQUIRE(out.data[i] == SCRUB_MASK);
}

/* A secret goes into a header, so it has no control character that JSON would have to quote. */
static void check_json(struct scrub *scrub, const struct text *secret)
{
	if (has_control(secret))
		return;

	json_t *string = json_stringn((const char *)secret->data, secret->size);
	AUTO_FREE char *json = json_dumps(string, JSON_ENCODE_ANY);
	if (json)
		require_masked(scrub, json, strlen(json), 1, strlen(json) - 1);
	json_decref(string);
}

/* A server sends the secret back in the middle of the stream. */
static void check_secret(const struct text *secret, const struct text *stream)
{
	AUTO_BUFFER struct buffer echo = { 0 };
	AUTO_BUFFER struct buffer coded = { 0 };
	size_t from = stream->size / 2;
	size_t to = from + secret->size;
	struct scrub scrub = { 0 };

	REQUIRE(scrub_add_renderings(&scrub, secret->data, secret->size) == 0);
	REQUIRE(buffer_append(&echo, stream->data, from) == 0);
	REQUIRE(buffer_append(&echo, secret->data, secret->size) == 0);
	REQUIRE(buffer_append(&echo, stream->data + from, stream->size - from) == 0);
	require_masked(&scrub, echo.data, echo.size, from, to);

	/* A digit holds six bits. None may stay that holds only bits of the secret. */
	REQUIRE(base64_encode(&coded, echo.data, echo.size) >= 0);
	if (secret->size >= BASE64_VALUE_MIN)
		require_masked(&scrub, coded.data, coded.size, (from * 8 + 5) / 6, to * 8 / 6);

	check_json(&scrub, secret);
	scrub_finish(&scrub);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = read_input(data, size);

	check_texts(&input);
	if (input.count > 0)
		check_secret(&input.texts[0], &input.stream);
	return 0;
}
