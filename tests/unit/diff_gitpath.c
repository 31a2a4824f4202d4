#include "clients/diff/gitpath.h"
#include "common/own.h"
#include "tests/unit/unit.h"

static void test_a_path_stays_inside(void **state)
{
	static const char *const bad[] = { "", "/a", "a/", "a//b", ".", "..", "a/../b", "a/." };
	static const char *const good[] = { "a", "...", "..a/b..", ".a/ /b" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(gitpath_is_inside(bad[i]));
	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		assert_true(gitpath_is_inside(good[i]));
}

static void test_every_spelling_of_git_is_reserved(void **state)
{
	static const char *const reserved[] = {
		".git",	    "a/.git/b",	  ".GiT/b",	  ".git. ./b",	      "GIT~1/b",
		".git:x/b", "a\\.git\\b", ".g\u200cit/b", "\ufeff.git\u200d",
	};
	static const char *const usual[] = {
		".gitignore", ".github/a", "a.git/b",	  "git",
		".gi",	      "git~10",	   ".gitmodules", "\xff/",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		assert_true(gitpath_is_reserved(reserved[i], false));
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		assert_false(gitpath_is_reserved(usual[i], false));
	assert_true(gitpath_is_reserved("a/.gitmodules", true));
}

static void test_what_is_below_a_directory_follows_it(void **state)
{
	static const char *const sorted[] = { "a", "a/\xff", "a\x01", "a.b", "a0", "\xff" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(sorted); i++)
		for (size_t j = 0; j < ARRAY_SIZE(sorted); j++)
			assert_int_equal(gitpath_compare(sorted[i], sorted[j]) < 0, i < j);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_path_stays_inside),
		cmocka_unit_test(test_every_spelling_of_git_is_reserved),
		cmocka_unit_test(test_what_is_below_a_directory_follows_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
