#include <string.h>

#include "common/own.h"
#include "proxy/scrub.h"
#include "tests/unit/unit.h"

static void test_renderings_are_masked(void **state)
{
	static const char value[] = "a/b\"c<d+efgh";
	static const char *const cases[][2] = {
		{ "[a/b\"c<d+efgh]", "[************]" },
		{ "[a\\/b\\\"c<d+efgh]", "[**************]" },
		{ "[a/b&quot;c&lt;d+efgh]", "[********************]" },
		{ "[a%2Fb%22c%3Cd%2Befgh]", "[********************]" },
		{ "eGEvYiJjPGQrZWZnaA==", "eG***************A==" },
		{ "[a/b\"c<d+efg]", "[a/b\"c<d+efg]" },
	};
	struct scrub scrub = { 0 };

	(void)state;
	assert_int_equal(scrub_add_renderings(&scrub, value, strlen(value)), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_BUFFER struct buffer text = { 0 };

		buffer_append(&text, cases[i][0], strlen(cases[i][0]) + 1);
		assert_int_equal(scrub_in_place(&scrub, &text), 0);
		assert_string_equal((char *)text.data, cases[i][1]);
	}
	scrub_finish(&scrub);
}

static size_t released_of(const char *stream)
{
	AUTO_BUFFER struct buffer out = { 0 };
	struct scrub scrub = { 0 };

	scrub_add(&scrub, "secret", 6);
	scrub_feed(&scrub, stream, strlen(stream), &out);
	scrub_finish(&scrub);
	return out.size;
}

static void test_a_pause_does_not_tell_a_right_guess_from_a_wrong_one(void **state)
{
	(void)state;
	assert_int_equal(released_of("my guess: sec"), 8);
	assert_int_equal(released_of("my guess: xyz"), 8);
	assert_int_equal(released_of("my guess: sec\n"), 14);
}

/* With two letters, occurrences overlap and nearly match all the time. */
static void test_cuts_change_nothing(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 2000; round++) {
		AUTO_BUFFER struct buffer out = { 0 };
		struct scrub scrub = { 0 };
		char stream[64];
		char expected[sizeof(stream)];

		for (size_t i = 0; i < sizeof(stream); i++)
			expected[i] = stream[i] = "ab"[unit_below(&seed, 2)];
		for (int texts = 0; texts < 2; texts++) {
			const char *text = stream + unit_below(&seed, sizeof(stream) - 8);
			size_t size = 1 + unit_below(&seed, 8);

			scrub_add(&scrub, text, size);
			for (size_t at = 0; at + size <= sizeof(stream); at++)
				if (memcmp(stream + at, text, size) == 0)
					memset(expected + at, SCRUB_MASK, size);
		}
		for (size_t at = 0, size; at < sizeof(stream); at += size) {
			size = 1 + unit_below(&seed, sizeof(stream) - at) / 4;
			scrub_feed(&scrub, stream + at, size, &out);
		}
		scrub_end(&scrub, &out);
		assert_int_equal(out.size, sizeof(expected));
		assert_memory_equal(out.data, expected, sizeof(expected));
		scrub_finish(&scrub);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_renderings_are_masked),
		cmocka_unit_test(test_a_pause_does_not_tell_a_right_guess_from_a_wrong_one),
		cmocka_unit_test(test_cuts_change_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
