/* What gets from a viewer to libvncserver, and what does not. */
#include "tests/unit/unit.h"

#include <string.h>

#include "common/buffer.h"
#include "common/own.h"
#include "display/rfb_filter.h"

struct bytes {
	const char *data;
	size_t size;
};

/* clang-format off */
#define BYTES(literal) { literal, sizeof(literal) - 1 }

#define HANDSHAKE RFB_FILTER_VERSION "\1\0"
#define FORMAT(bits, red_shift) "\0\0\0\0" bits "\30\0\1\0\377\0\377\0\377" red_shift "\10\0\0\0\0"
#define REQUEST "\3\1\0\0\0\0\0\144\0\144"
#define TIGHT "\0\0\0\7"
#define JPEG_QUALITY "\377\377\377\346"
#define EXTENDED_CLIPBOARD "\300\241\345\316"

static const struct {
	struct bytes sent;
	struct bytes passed;
} messages[] = {
	{ BYTES(FORMAT("\40", "\20")), BYTES(FORMAT("\40", "\20")) },
	{ BYTES(REQUEST), BYTES(REQUEST) },
	{ BYTES("\2\0\0\3" JPEG_QUALITY TIGHT EXTENDED_CLIPBOARD), BYTES("\2\0\0\1" TIGHT) },
	{ BYTES("\3\0\0\144\0\0\0\1\0\1"), BYTES("") },		/* A request off the screen, */
	{ BYTES("\3\0\0\0\0\0\0\0\0\1"), BYTES("") },		/* and an empty one. */
	{ BYTES("\4\1\0\0\0\0\0a"), BYTES("") },		/* A key. */
	{ BYTES("\5\1\0\1\0\1"), BYTES("") },			/* The pointer. */
	{ BYTES("\6\0\0\0\0\0\0\12" REQUEST), BYTES("") },	/* The clipboard. */
	{ BYTES("\373\0\1\0\1\0\1\0" "sixteen bytes..."), BYTES("") }, /* A resize. */
};

static const struct bytes garbage[] = {
	BYTES("GET"),
	BYTES("RFB 003.003\n"),
	BYTES(RFB_FILTER_VERSION "\2"),
	BYTES(HANDSHAKE "\7"),				/* File transfer. */
	BYTES(HANDSHAKE "\10"),				/* Scaling. */
	BYTES(HANDSHAKE "\2\0\1\1"),			/* 257 encodings. */
	BYTES(HANDSHAKE "\6\0\0\0\0\20\0\1"),		/* A byte more than 1 MiB. */
	BYTES(HANDSHAKE FORMAT("\30", "\20")),
	BYTES(HANDSHAKE FORMAT("\20", "\20")),
	BYTES(HANDSHAKE FORMAT("\40", "\377")),
};
/* clang-format on */

/* Runs data through a new filter as it might arrive, a few bytes at a time. */
static int run(const void *data, size_t size, uint64_t *seed, struct buffer *passed)
{
	struct rfb_filter filter = { .width = 100, .height = 100 };
	struct rfb_message message;

	for (size_t used = 0, arrived = 0;;) {
		AUTO_FREE uint8_t *exact = must_alloc(arrived - used + 1);

		memcpy(exact + 1, (const uint8_t *)data + used, arrived - used);
		ssize_t n = rfb_filter_next(&filter, exact + 1, arrived - used, &message);
		if (n < 0 || (n == 0 && arrived == size))
			return (int)n;

		assert_true(n > 0 || arrived - used < RFB_FILTER_MESSAGE_MAX);
		assert_int_equal(buffer_append(passed, message.bytes, message.size), 0);
		used += (size_t)n;
		if (n == 0)
			arrived += 1 + unit_below(seed, size - arrived < 9 ? size - arrived : 9);
	}
}

static void append(struct buffer *buffer, struct bytes bytes)
{
	assert_int_equal(buffer_append(buffer, bytes.data, bytes.size), 0);
}

static void make_stream(uint64_t *seed, struct buffer *sent, struct buffer *passed)
{
	append(sent, (struct bytes)BYTES(HANDSHAKE));
	append(passed, (struct bytes)BYTES(HANDSHAKE));
	for (int i = 0; i < 20; i++) {
		size_t pick = unit_below(seed, ARRAY_SIZE(messages));

		append(sent, messages[pick].sent);
		append(passed, messages[pick].passed);
	}
}

static void test_only_requests_to_see_get_through(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 300; round++) {
		AUTO_BUFFER struct buffer sent = { 0 };
		AUTO_BUFFER struct buffer expected = { 0 };
		AUTO_BUFFER struct buffer passed = { 0 };

		make_stream(&seed, &sent, &expected);
		assert_int_equal(run(sent.data, sent.size, &seed, &passed), 0);
		assert_int_equal(passed.size, expected.size);
		assert_memory_equal(passed.data, expected.data, expected.size);
	}
}

static void test_garbage_is_refused(void **state)
{
	uint64_t seed = 2;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(garbage); i++) {
		AUTO_BUFFER struct buffer passed = { 0 };

		assert_int_equal(run(garbage[i].data, garbage[i].size, &seed, &passed), -EPROTO);
	}
}

/* If anything bad had got through, filtering a second time would remove it. */
static void test_what_passes_from_a_damaged_stream_is_clean(void **state)
{
	uint64_t seed = 3;

	(void)state;
	for (int round = 0; round < 2000; round++) {
		AUTO_BUFFER struct buffer sent = { 0 };
		AUTO_BUFFER struct buffer undamaged = { 0 };
		AUTO_BUFFER struct buffer once = { 0 };
		AUTO_BUFFER struct buffer twice = { 0 };

		make_stream(&seed, &sent, &undamaged);
		for (int i = 0; i < 3; i++)
			unit_fill(&seed, sent.data + unit_below(&seed, sent.size), 1);

		(void)run(sent.data, sent.size, &seed, &once);
		if (once.size == 0)
			continue;
		assert_int_equal(run(once.data, once.size, &seed, &twice), 0);
		assert_int_equal(twice.size, once.size);
		assert_memory_equal(twice.data, once.data, once.size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_requests_to_see_get_through),
		cmocka_unit_test(test_garbage_is_refused),
		cmocka_unit_test(test_what_passes_from_a_damaged_stream_is_clean),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
