#include "tests/unit/unit.h"

#include <string.h>
#include <sys/mman.h>

#include "common/own.h"
#include "proxy/memory.h"

static void test_a_save_that_fails_leaves_the_last_one(void **state)
{
	AUTO_CLOSE int fd = memfd_create("memory", MFD_CLOEXEC);
	AUTO_FREE char *text = memset(must_alloc(MEMORY_SETTINGS_MAX), 'x', MEMORY_SETTINGS_MAX);
	AUTO_JSON json_t *large = json_pack("[s%]", text, MEMORY_SETTINGS_MAX);
	struct memory *memory, *restarted;

	(void)state;
	assert_int_equal(memory_map(fd, &memory), 0);
	assert_int_equal(memory_map(fd, &restarted), 0);
	assert_null(memory_load_settings(restarted));

	for (int i = 0; i < 2; i++) {
		AUTO_JSON json_t *small = json_pack("[i]", i);

		assert_int_equal(memory_save_settings(memory, small), 0);
		assert_int_equal(memory_save_settings(memory, large), -EFBIG);

		AUTO_JSON json_t *loaded = memory_load_settings(restarted);
		assert_true(json_equal(loaded, small));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_save_that_fails_leaves_the_last_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
