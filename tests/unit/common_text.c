#include "tests/unit/unit.h"

#include <limits.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define SAMPLE_SIZE 12

/* The well-formed sequences of the Unicode Standard's table 3-7: a range for each byte. */
static const struct {
	size_t length;
	uint8_t ranges[4][2];
} forms[] = {
	{ 1, { { 0x00, 0x7f } } },
	{ 2, { { 0xc2, 0xdf }, { 0x80, 0xbf } } },
	{ 3, { { 0xe0, 0xe0 }, { 0xa0, 0xbf }, { 0x80, 0xbf } } },
	{ 3, { { 0xe1, 0xec }, { 0x80, 0xbf }, { 0x80, 0xbf } } },
	{ 3, { { 0xed, 0xed }, { 0x80, 0x9f }, { 0x80, 0xbf } } },
	{ 3, { { 0xee, 0xef }, { 0x80, 0xbf }, { 0x80, 0xbf } } },
	{ 4, { { 0xf0, 0xf0 }, { 0x90, 0xbf }, { 0x80, 0xbf }, { 0x80, 0xbf } } },
	{ 4, { { 0xf1, 0xf3 }, { 0x80, 0xbf }, { 0x80, 0xbf }, { 0x80, 0xbf } } },
	{ 4, { { 0xf4, 0xf4 }, { 0x80, 0x8f }, { 0x80, 0xbf }, { 0x80, 0xbf } } },
};

/* Appends one character or one replacement, and returns how many bytes that took. */
static size_t reference_step(struct buffer *out, const uint8_t *data, size_t size)
{
	size_t longest = 1;

	for (size_t f = 0; f < ARRAY_SIZE(forms); f++) {
		size_t n = 0;

		while (n < forms[f].length && n < size && data[n] >= forms[f].ranges[n][0] &&
		       data[n] <= forms[f].ranges[n][1])
			n++;
		if (n == forms[f].length) {
			assert_int_equal(buffer_append(out, data, n), 0);
			return n;
		}
		if (n > longest)
			longest = n;
	}
	assert_int_equal(buffer_append_text(out, REPLACEMENT), 0);
	return longest;
}

static void test_repair_agrees_with_the_standard(void **state)
{
	static const uint8_t edges[] = { 0x00, 0x41, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0,
					 0xbf, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xec,
					 0xed, 0xee, 0xef, 0xf0, 0xf1, 0xf4, 0xf5, 0xff };
	uint64_t seed = 2;

	(void)state;
	for (int round = 0; round < 50000; round++) {
		AUTO_BUFFER struct buffer expected = { 0 };
		size_t size = 1 + unit_below(&seed, SAMPLE_SIZE);
		AUTO_FREE uint8_t *sample = must_alloc(size);

		for (size_t i = 0; i < size; i++)
			sample[i] = edges[unit_below(&seed, sizeof(edges))];
		for (size_t at = 0; at < size;)
			at += reference_step(&expected, sample + at, size - at);

		AUTO_JSON json_t *repaired = text_to_json(sample, size);
		AUTO_JSON json_t *checked = json_stringn((char *)expected.data, expected.size);
		assert_true(json_equal(repaired, checked));
	}
}

static void test_decoding_gives_the_code_point(void **state)
{
	static const struct {
		const char *text;
		uint32_t character;
	} cases[] = {
		{ "A", 0x41 }, { "é", 0xe9 }, { "测", 0x6d4b }, { "\xf4\x8f\xbf\xbf", 0x10ffff }
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		size_t size = strlen(cases[i].text);
		uint32_t character;

		assert_int_equal(text_decode((const uint8_t *)cases[i].text, size, &character),
				 size);
		assert_int_equal(character, cases[i].character);
	}
}

static void test_escaping_leaves_nothing_that_acts(void **state)
{
	static const char text[] = "é\x1b[2J\n\0\x7f\xc2\x9b\xe2\x80\xa8\xff中";
	AUTO_BUFFER struct buffer out = { 0 };

	(void)state;
	assert_int_equal(text_append_escaped(&out, text, sizeof(text) - 1), 0);
	assert_int_equal(buffer_terminate(&out), 0);
	assert_string_equal(out.data, "é\\x1b[2J\\x0a\\x00\\x7f\\xc2\\x9b\\xe2\\x80\\xa8\\xff中");
	assert_false(text_is_inert(0x202e));
	assert_false(text_is_inert(0x2066));
}

static void test_integers_are_whole_and_in_range(void **state)
{
	static const char *const malformed[] = { "", "-", "+1", " 1", "1 ", "0x1", "1.0", "--1" };
	long long value = 42;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_int_equal(text_parse_integer(malformed[i], -9, 9, &value), -EINVAL);
	assert_int_equal(text_parse_integer("10", -9, 9, &value), -ERANGE);
	assert_int_equal(text_parse_integer("-10", -9, 9, &value), -ERANGE);
	assert_int_equal(text_parse_integer("9223372036854775808", 0, LLONG_MAX, &value), -ERANGE);
	assert_int_equal(value, 42);
	assert_int_equal(text_parse_integer("-09", -9, 9, &value), 0);
	assert_int_equal(value, -9);
}

static void test_small_helpers(void **state)
{
	char hex[7];

	(void)state;
	text_hex("\x00\xab\x7f", 3, hex);
	assert_string_equal(hex, "00ab7f");
	assert_string_equal(text_after("Bearer x", "Bearer "), "x");
	assert_null(text_after("Bear", "Bearer "));
	assert_false(text_equal(NULL, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_repair_agrees_with_the_standard),
		cmocka_unit_test(test_decoding_gives_the_code_point),
		cmocka_unit_test(test_escaping_leaves_nothing_that_acts),
		cmocka_unit_test(test_integers_are_whole_and_in_range),
		cmocka_unit_test(test_small_helpers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
