#include "tests/unit/unit.h"

#include <string.h>

#include "common/filename.h"
#include "common/own.h"

static void test_known_names(void **state)
{
	static const char *const pairs[][2] = {
		{ "", "" },
		{ "/tmp/名 \n\\\U0001f600", "/tmp/名 \n\\\U0001f600" },
		{ "caf\xe9", "caf\U0010fee9" },
		{ "\xe5\x90/", "\U0010fee5\U0010fe90/" },
		{ "\U0010fe80", "\U0010fef4\U0010fe8f\U0010feba\U0010fe80" },
		{ "\U0010fe2f\U0010fe00\U0010ff00", "\U0010fe2f\U0010fe00\U0010ff00" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		AUTO_FREE char *text = filename_escape(pairs[i][0]);
		AUTO_FREE char *bytes = filename_unescape(pairs[i][1]);

		assert_string_equal(text, pairs[i][1]);
		assert_string_equal(bytes, pairs[i][0]);
	}
}

static void test_any_name_is_json_and_comes_back(void **state)
{
	/* Random bytes would seldom spell an escape, so half are drawn from those that do. */
	static const uint8_t likely[] = { 0xf4, 0x8f, 0xba, 0xbb, 0x80, 0xed, 0xa0, '/' };
	uint64_t seed = 11;

	(void)state;
	for (int round = 0; round < 50000; round++) {
		uint8_t name[40] = { 0 };
		size_t size = unit_below(&seed, sizeof(name));

		for (size_t i = 0; i < size; i++)
			name[i] = round % 2 ? likely[unit_below(&seed, sizeof(likely))]
					    : (uint8_t)(1 + unit_below(&seed, 255));

		AUTO_FREE char *text = filename_escape((char *)name);
		AUTO_JSON json_t *json = json_string(text);
		AUTO_FREE char *back = filename_unescape(text);

		assert_non_null(json);
		assert_string_equal(back, name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_known_names),
		cmocka_unit_test(test_any_name_is_json_and_comes_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
