#include "clients/diff/version.h"
#include "common/own.h"
#include "tests/unit/unit.h"

/* Each file of rules is put in beforehand, so that no session is asked. */
static void test_only_the_directories_above_a_path_are_remembered(void **state)
{
	struct version version;

	(void)state;
	version_init(&version, NULL, "/mnt", "app");
	json_object_set_new(version.rules, ".git/info/exclude", json_string("*.o\n"));
	json_object_set_new(version.rules, ".gitignore", json_string(""));
	json_object_set_new(version.rules, "src/.gitignore", json_string("*5/\n"));
	version.tracked = json_object();

	for (int i = 1000; i < 2000; i++) {
		AUTO_FREE char *rules = must_format("src/%d/.gitignore", i);
		AUTO_FREE char *source = must_format("src/%d/a.c", i);
		AUTO_FREE char *object = must_format("src/%d/a.o", i);

		json_object_set_new(version.rules, rules, json_string(""));
		assert_int_equal(version_ignores(&version, source), i % 10 == 5);
		assert_int_equal(version_ignores(&version, object), 1);
	}
	assert_int_equal(json_object_size(version.rules), 4);
	assert_int_equal(json_object_size(version.directories), 2);
	version_finish(&version);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_the_directories_above_a_path_are_remembered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
