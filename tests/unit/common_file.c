#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/own.h"

static char directory[] = "/tmp/deskbox-unit-XXXXXX";
static int dir_fd;

static int set_up(void **state)
{
	(void)state;
	dir_fd = mkdtemp(directory) ? open(directory, O_PATH | O_CLOEXEC) : -1;
	return dir_fd < 0;
}

static int on_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
	(void)status;
	(void)type;
	(void)where;
	return remove(path);
}

static int tear_down(void **state)
{
	(void)state;
	return nftw(directory, on_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void test_reading_stops_at_the_limit(void **state)
{
	static uint8_t bytes[100000];
	AUTO_BUFFER struct buffer back = { 0 };
	uint64_t seed = 5;

	(void)state;
	unit_fill(&seed, bytes, sizeof(bytes));
	assert_int_equal(file_create(dir_fd, "large", 0600, bytes, sizeof(bytes)), 0);
	assert_int_equal(file_read(dir_fd, "large", sizeof(bytes), &back), 0);
	assert_int_equal(back.size, sizeof(bytes));
	assert_memory_equal(back.data, bytes, sizeof(bytes));
	assert_int_equal(back.data[back.size], 0);

	assert_int_equal(file_read(dir_fd, "large", sizeof(bytes) - 1, &back), -EFBIG);
	assert_int_equal(file_read(AT_FDCWD, "/dev/zero", sizeof(bytes), &back), -EFBIG);
	assert_int_equal(file_read(dir_fd, "missing", 1, &back), -ENOENT);
	assert_int_equal(file_read(dir_fd, ".", 1, &back), -EISDIR);
}

static void test_creating_is_exclusive_and_ignores_the_umask(void **state)
{
	struct stat status;

	(void)state;
	umask(0077);
	assert_int_equal(file_create(dir_fd, "new", 0644, "", 0), 0);
	assert_int_equal(fstatat(dir_fd, "new", &status, 0), 0);
	assert_int_equal(status.st_mode & 07777, 0644);
	assert_int_equal(file_create(dir_fd, "new", 0644, "", 0), -EEXIST);

	assert_int_equal(symlinkat("elsewhere", dir_fd, "link"), 0);
	assert_int_equal(file_create(dir_fd, "link", 0644, "", 0), -EEXIST);
}

static void test_setting_needs_the_file_and_reports_a_failed_write(void **state)
{
	(void)state;
	assert_int_equal(file_set(dir_fd, "missing", "1"), -ENOENT);
	assert_int_equal(file_set(AT_FDCWD, "/dev/full", "1"), -ENOSPC);
}

static void test_making_directories(void **state)
{
	AUTO_FREE char *absolute = must_format("%s/a/b/c/d", directory);

	(void)state;
	assert_int_equal(file_make_directories(dir_fd, "a//b/c/", 0700), 0);
	assert_int_equal(file_make_directories(AT_FDCWD, absolute, 0700), 0);
	assert_int_equal(file_create(dir_fd, "a/b/c/d/file", 0600, "", 0), 0);
	assert_int_equal(file_make_directories(dir_fd, "a/b/c/d/file/below", 0700), -ENOTDIR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_reading_stops_at_the_limit),
		cmocka_unit_test(test_creating_is_exclusive_and_ignores_the_umask),
		cmocka_unit_test(test_setting_needs_the_file_and_reports_a_failed_write),
		cmocka_unit_test(test_making_directories),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
