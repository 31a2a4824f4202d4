#include "tests/unit/unit.h"

#include <string.h>

#include "common/base64.h"
#include "common/own.h"

static void assert_decodes(const char *text, const char *expected)
{
	AUTO_BUFFER struct buffer out = { 0 };

	assert_int_equal(base64_decode(&out, text, strlen(text)), 0);
	assert_int_equal(buffer_terminate(&out), 0);
	assert_string_equal(out.data, expected);
}

static void test_known_values(void **state)
{
	static const char *const pairs[][2] = {
		{ "", "" },	   { "f", "Zg==" },	     { "fo", "Zm8=" },
		{ "foo", "Zm9v" }, { "foobar", "Zm9vYmFy" }, { "\xfb\xff\xbf", "+/+/" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		AUTO_BUFFER struct buffer out = { 0 };

		assert_int_equal(base64_encode(&out, pairs[i][0], strlen(pairs[i][0])), 0);
		assert_int_equal(buffer_terminate(&out), 0);
		assert_string_equal(out.data, pairs[i][1]);
		assert_decodes(pairs[i][1], pairs[i][0]);
	}
	assert_decodes("Zg", "f");
	assert_decodes("Zm\r\n9vYg=\n=\n", "foob");
}

static void test_any_bytes_come_back(void **state)
{
	uint8_t bytes[600];
	uint64_t seed = 3;

	(void)state;
	for (size_t size = 0; size < sizeof(bytes); size++) {
		AUTO_BUFFER struct buffer text = { 0 };
		AUTO_BUFFER struct buffer back = { 0 };

		unit_fill(&seed, bytes, size);
		assert_int_equal(base64_encode(&text, bytes, size), 0);
		assert_int_equal(buffer_append_text(&back, ">"), 0);
		assert_int_equal(base64_decode(&back, (char *)text.data, text.size), 0);
		assert_int_equal(back.size, 1 + size);
		assert_memory_equal(back.data + 1, bytes, size);
	}
}

static void test_malformed_text_adds_nothing(void **state)
{
	static const char *const malformed[] = { "Z",	  "Zm9vY",    "=",     "Zg=",  "Zg===",
						 "Zm9v=", "Zg==Zg==", "Zm 9v", "-_-_", "Zm9\xff" };
	AUTO_BUFFER struct buffer out = { 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_int_equal(base64_decode(&out, malformed[i], strlen(malformed[i])), -EINVAL);
	assert_int_equal(base64_decode(&out, "Zm\0v", 4), -EINVAL);
	assert_int_equal(out.size, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_known_values),
		cmocka_unit_test(test_any_bytes_come_back),
		cmocka_unit_test(test_malformed_text_adds_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
