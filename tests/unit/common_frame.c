#include "tests/unit/unit.h"

#include <string.h>

#include "common/frame.h"
#include "common/limits.h"
#include "common/own.h"

#define ACCEPTED FAULT_KIND_COUNT

static enum fault_kind verdict(const void *json, size_t size)
{
	AUTO_JSON json_t *value = NULL;
	struct fault fault;

	return frame_parse_json(json, size, &value, &fault) == 0 ? ACCEPTED : fault.kind;
}

static void repeat(struct buffer *out, const char *text, size_t count)
{
	while (count-- > 0)
		assert_int_equal(buffer_append_text(out, text), 0);
}

/* The verdict on `before`, `count` times `opening`, as many of `closing`, and `after`. */
static enum fault_kind verdict_on(const char *before, const char *opening, const char *closing,
				  size_t count, const char *after)
{
	AUTO_BUFFER struct buffer json = { 0 };

	repeat(&json, before, 1);
	repeat(&json, opening, count);
	repeat(&json, closing, count);
	repeat(&json, after, 1);
	return verdict(json.data, json.size);
}

static void test_a_frame_splits_as_it_was_built(void **state)
{
	static const char expected[] = "\0\0\0\x09{\"n\":0.1}tail";
	AUTO_JSON json_t *json = json_pack("{sf}", "n", 0.1);
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct frame frame;

	(void)state;
	assert_int_equal(frame_append_head(&bytes, json), 0);
	repeat(&bytes, "tail", 1);
	assert_int_equal(bytes.size, sizeof(expected) - 1);
	assert_memory_equal(bytes.data, expected, bytes.size);

	for (size_t size = 0; size <= bytes.size; size++) {
		assert_int_equal(frame_split(bytes.data, size, &frame), size < 13 ? -EBADMSG : 0);
		if (size >= 13)
			assert_int_equal(frame.tail_size, size - 13);
	}
	assert_memory_equal(frame.tail, "tail", 4);
	assert_int_equal(frame_split((const uint8_t *)"\xff\xff\xff\xff{}", 6, &frame), -EBADMSG);
}

static void test_depth_is_limited(void **state)
{
	(void)state;
	assert_int_equal(verdict_on("", "[", "]", JSON_DEPTH_MAX, ""), ACCEPTED);
	assert_int_equal(verdict_on("", "[", "]", JSON_DEPTH_MAX + 1, ""), FAULT_TOO_LARGE);
	assert_int_equal(verdict_on("[", "[],", "", 100, "0]"), ACCEPTED);

	/* Brackets in a string do not count, and only a real quote ends the string. */
	assert_int_equal(verdict_on("[\"\\\"", "[", "", 100, "\"]"), ACCEPTED);
	assert_int_equal(verdict_on("[\"\\\\\",", "[", "]", JSON_DEPTH_MAX, "]"), FAULT_TOO_LARGE);
}

static void test_the_number_of_values_is_limited(void **state)
{
	(void)state;
	assert_int_equal(verdict_on("[", "null,", "", JSON_VALUES_MAX - 1, "null]"), ACCEPTED);
	assert_int_equal(verdict_on("[", "null,", "", JSON_VALUES_MAX, "null]"), FAULT_TOO_LARGE);
	assert_int_equal(verdict_on("[\"", ",", "", JSON_VALUES_MAX + 1, "\"]"), ACCEPTED);
}

static void test_malformed_json_is_refused(void **state)
{
	static const char *const malformed[] = {
		"", "{", "1", "{}x", "]]]", "{\"a\":1,\"a\":2}", "[\"\xff\"]", "[\"\\",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_int_equal(verdict(malformed[i], strlen(malformed[i])),
				 FAULT_INVALID_REQUEST);
	assert_int_equal(verdict(NULL, 0), FAULT_INVALID_REQUEST);
	assert_int_equal(verdict_on("[\"", "\\u0000", "", 1, "\"]"), ACCEPTED);
}

static void test_the_limits_refuse_nothing_else(void **state)
{
	static const char valid[] = "{\"a\":[1,\"x\\\"[\",{\"b\":null}],\"c\":\"\\\\\"}";
	static const char noise[] = "{}[],:\"\\ 1";
	uint64_t seed = 4;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		AUTO_FREE char *json = must_strdup(valid);

		for (size_t changes = unit_below(&seed, 3); changes > 0; changes--)
			json[unit_below(&seed, strlen(valid))] =
				noise[unit_below(&seed, strlen(noise))];

		AUTO_JSON json_t *reference = json_loads(json, JSON_REJECT_DUPLICATES, NULL);
		assert_int_equal(verdict(json, strlen(json)),
				 reference ? ACCEPTED : FAULT_INVALID_REQUEST);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_frame_splits_as_it_was_built),
		cmocka_unit_test(test_depth_is_limited),
		cmocka_unit_test(test_the_number_of_values_is_limited),
		cmocka_unit_test(test_malformed_json_is_refused),
		cmocka_unit_test(test_the_limits_refuse_nothing_else),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
