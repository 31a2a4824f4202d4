#include "tests/unit/unit.h"

#include <fcntl.h>
#include <string.h>

#include "common/file.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/naming.h"

static void test_any_suggestion_gives_a_safe_name(void **state)
{
	static const char *const parts[] = { ".",
					     "-",
					     "/",
					     " ",
					     "\n",
					     "\xff",
					     "\u202e",
					     "\u6587",
					     "a",
					     ".tar",
					     "0123456789012345678901234567890123456789" };
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 5000; round++) {
		AUTO_BUFFER struct buffer suggested = { 0 };
		AUTO_BUFFER struct buffer shown = { 0 };

		for (size_t count = unit_below(&seed, round % 2 ? 5 : 90); count > 0; count--)
			buffer_append_text(&suggested, parts[unit_below(&seed, ARRAY_SIZE(parts))]);
		assert_int_equal(buffer_terminate(&suggested), 0);

		AUTO_FREE char *name = naming_make_safe((char *)suggested.data);
		assert_in_range(strlen(name), 1, NAMING_SIZE_MAX);
		assert_null(strchr(name, '/'));
		assert_null(strchr(".-", name[0]));
		assert_int_equal(text_append_escaped(&shown, name, strlen(name)), 0);
		assert_int_equal(shown.size, strlen(name));
	}
}

static void test_a_name_that_is_taken_gets_a_number(void **state)
{
	static const char *const cases[][2] = {
		{ "a.tar.gz", "a.tar.gz" },	{ "a.tar.gz", "a (1).tar.gz" },
		{ "a.tar.gz", "a (2).tar.gz" }, { "plain", "plain" },
		{ "plain", "plain (1)" },
	};
	char directory[] = "/tmp/deskbox-naming-XXXXXX";

	(void)state;
	assert_non_null(mkdtemp(directory));
	AUTO_CLOSE int fd = open(directory, O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE char *from = must_format("%s/guid", directory);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *path = NULL;

		assert_int_equal(file_create(fd, "guid", 0600, "x", 1), 0);
		assert_int_equal(naming_move(from, directory, cases[i][0], &path), 0);
		assert_string_equal(path + sizeof(directory), cases[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(unlinkat(fd, cases[i][1], 0), 0);
	assert_int_equal(rmdir(directory), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_any_suggestion_gives_a_safe_name),
		cmocka_unit_test(test_a_name_that_is_taken_gets_a_number),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
