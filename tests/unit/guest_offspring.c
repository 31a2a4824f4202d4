#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

#include "common/own.h"
#include "session/guest/offspring.h"

/* From a copy of exactly that size, so that the sanitizer sees a read past the end. */
static pid_t parse(const char *text, size_t size)
{
	AUTO_FREE char *copy = must_alloc(size + (size == 0));

	memcpy(copy, text, size);
	return offspring_parse_parent(copy, size);
}

static void test_malformed_lines(void **state)
{
	static const char *const lines[] = {
		"",
		"1 (a",
		"1 (a)",
		"1 (a) S ",
		"1 (a) S x ",
		"1 (a) S -1 ",
		"1 (a) S 99999999999 ",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_int_equal(parse(lines[i], strlen(lines[i])), -EBADMSG);
}

static void test_no_name_can_pose_as_the_parent(void **state)
{
	static const char alphabet[] = ") (S1\n";
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		char name[16] = { 0 };
		char line[64];
		int parent = (int)unit_below(&seed, 1 << 22);

		for (size_t i = unit_below(&seed, sizeof(name)); i-- > 0;)
			name[i] = alphabet[unit_below(&seed, sizeof(alphabet) - 1)];

		int size = snprintf(line, sizeof(line), "42 (%s) R %d 7 7 0", name, parent);
		assert_int_equal(parse(line, (size_t)size), parent);
	}
}

static void test_a_number_that_is_cut_off_is_refused(void **state)
{
	static const char line[] = "42 (sleep) S 12345 ";

	(void)state;
	for (size_t size = 0; size < strlen(line); size++)
		assert_int_equal(parse(line, size), -EBADMSG);
	assert_int_equal(parse(line, strlen(line)), 12345);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_malformed_lines),
		cmocka_unit_test(test_no_name_can_pose_as_the_parent),
		cmocka_unit_test(test_a_number_that_is_cut_off_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
