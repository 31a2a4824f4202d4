/* An input is a stream of CDP messages, each ended by a NUL. */
#include "session/page/envelope.h"
#include "common/own.h"
#include "session/page/split.h"
#include "tests/fuzz/fuzz.h"

#define MESSAGE_SIZE_MAX 2000
#define FLAGS (JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL)

static void check_member(const json_t *message, const char *name, struct span span)
{
	AUTO_JSON json_t *value = span.text ? json_loadb(span.text, span.size, FLAGS, NULL) : NULL;
	const json_t *expected = json_object_get(message, name);

	REQUIRE(span.text ? json_equal(value, expected) : !expected);
}

static void check_rewriting(const struct envelope *envelope)
{
	AUTO_BUFFER struct buffer first = { 0 };
	AUTO_BUFFER struct buffer second = { 0 };
	struct envelope again;

	REQUIRE(envelope_write(&first, envelope) == 0);
	REQUIRE(strlen((char *)first.data) == first.size - 1);
	REQUIRE(envelope_scan((char *)first.data, first.size - 1, &again) == 0);
	REQUIRE(envelope_write(&second, &again) == 0);
	REQUIRE(fuzz_equal(&first, &second));
}

static void check_message(const char *original, size_t size)
{
	AUTO_FREE char *text = fuzz_copy(original, size);
	AUTO_JSON json_t *message = json_loadb(text, size, FLAGS, NULL);
	struct envelope envelope;

	int r = envelope_scan(text, size, &envelope);
	if (r == 0)
		check_rewriting(&envelope);
	if (r == -EINVAL)
		REQUIRE(!json_is_object(message));

	/* jansson refuses some \u escapes that Chromium takes, and reads those in a member's name.
	 */
	if (r < 0 || memmem(text, size, "\\u", 2))
		return;
	REQUIRE(json_is_object(message));
	check_member(message, "id", envelope.id);
	check_member(message, "method", envelope.method);
	check_member(message, "params", envelope.params);
	check_member(message, "result", envelope.result);
	check_member(message, "error", envelope.error);
	check_member(message, "sessionId", envelope.session);
}

static void on_message(char *text, size_t size, bool is_whole, void *heard)
{
	REQUIRE(strlen(text) == size);
	REQUIRE(is_whole ? size <= MESSAGE_SIZE_MAX : size == SPLIT_HEAD_SIZE);
	REQUIRE(buffer_append(heard, text, size + 1) == 0);
	check_message(text, size);
}

static void listen_to(struct pieces pieces, struct buffer *heard)
{
	struct split split = { MESSAGE_SIZE_MAX, on_message, .context = heard };
	AUTO_BUFFER struct buffer piece = { 0 };

	for (; pieces_next(&pieces, &piece); piece.size = 0)
		split_feed(&split, piece.data, piece.size);
	buffer_finish(&split.partial);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer input = { 0 };
	AUTO_BUFFER struct buffer whole = { 0 };
	AUTO_BUFFER struct buffer uneven = { 0 };

	fuzz_expand(data, size, &input);
	REQUIRE(buffer_append(&input, "", 1) == 0);
	listen_to(pieces_whole(input.data, input.size), &whole);
	listen_to(pieces_uneven(input.data, input.size), &uneven);
	REQUIRE(fuzz_equal(&whole, &uneven));
	return 0;
}
