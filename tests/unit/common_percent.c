#include "tests/unit/unit.h"

#include <string.h>

#include "common/own.h"
#include "common/percent.h"

static void test_a_known_value(void **state)
{
	AUTO_BUFFER struct buffer text = { 0 };

	(void)state;
	assert_int_equal(percent_encode(&text, "/a-b c+&%\n\xff"), 0);
	assert_string_equal(text.data, "/a-b%20c%2B%26%25%0A%FF");
}

static void test_any_bytes_come_back(void **state)
{
	uint64_t seed = 3;

	(void)state;
	for (int i = 0; i < 2000; i++) {
		AUTO_BUFFER struct buffer text = { 0 };
		AUTO_BUFFER struct buffer back = { 0 };
		uint8_t bytes[41] = { 0 };

		unit_fill(&seed, bytes, unit_below(&seed, sizeof(bytes)));
		assert_int_equal(percent_encode(&text, (const char *)bytes), 0);
		assert_int_equal(percent_decode(&back, (const char *)text.data), 0);
		assert_string_equal(back.data, bytes);
	}
}

static void test_malformed_text_is_refused(void **state)
{
	static const char *const malformed[] = { "%", "a%4", "%4g", "%-1", "%%41", "a%00" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++) {
		AUTO_BUFFER struct buffer out = { 0 };

		assert_int_equal(percent_decode(&out, malformed[i]), -EINVAL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_known_value),
		cmocka_unit_test(test_any_bytes_come_back),
		cmocka_unit_test(test_malformed_text_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
