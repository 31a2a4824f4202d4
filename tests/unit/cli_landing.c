#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "clients/cli/landing.h"
#include "common/file.h"
#include "common/own.h"

/* It holds `root`, the destination, and `outside`, which holds `canary`. */
static char *directory;
static int dir_fd, root_fd;

static int set_up(void **state)
{
	(void)state;
	directory = mkdtemp(must_strdup("/tmp/deskbox-unit-XXXXXX"));
	dir_fd = open(directory, O_PATH | O_CLOEXEC);
	if (mkdirat(dir_fd, "root", 0700) < 0 || mkdirat(dir_fd, "outside", 0700) < 0)
		return 1;
	root_fd = openat(dir_fd, "root", O_PATH | O_CLOEXEC);
	return file_create(dir_fd, "outside/canary", 0600, "whole", 5);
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
	AUTO_FREE char *path = take_ptr(&directory);

	(void)state;
	close(root_fd);
	close(dir_fd);
	return nftw(path, on_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static int count_entries(const char *name)
{
	AUTO_CLOSEDIR DIR *dir = fdopendir(openat(dir_fd, name, O_DIRECTORY | O_CLOEXEC));
	int count = 0;

	assert_non_null(dir);
	while (dir && readdir(dir))
		count++;
	return count - 2;
}

static mode_t mode_of(const char *name)
{
	struct stat status;

	assert_int_equal(fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW), 0);
	return status.st_mode;
}

static void assert_outside_is_untouched(void)
{
	AUTO_BUFFER struct buffer canary = { 0 };

	assert_int_equal(count_entries("."), 2);
	assert_int_equal(count_entries("outside"), 1);
	assert_int_equal(mode_of("outside"), S_IFDIR | 0700);
	assert_int_equal(mode_of("outside/canary"), S_IFREG | 0600);
	assert_int_equal(file_read(dir_fd, "outside/canary", 100, &canary), 0);
	assert_string_equal(canary.data, "whole");
}

static int land_file(const char *name, mode_t mode)
{
	AUTO_STAGING struct staging staging = STAGING_EMPTY;

	return landing_open_file(root_fd, name, &staging)
		       ?: file_write_all(staging.fd, "sent", 4)
		       ?: landing_commit_file(&staging, name, mode);
}

static void assert_refused(const char *name, int error)
{
	assert_int_equal(land_file(name, 0777), error);
	assert_int_equal(landing_make_link(root_fd, name, "x"), error);
	assert_int_equal(landing_make_directory(root_fd, name), error);
	assert_int_equal(landing_close_directory(root_fd, name, 0777), error);
}

static void test_names_that_lead_out_are_refused(void **state)
{
	AUTO_FREE char *absolute = must_format("%s/outside/canary", directory);
	const char *names[] = { "", ".", "..", "../new", "a/", "a/../../outside/canary", absolute };

	(void)state;
	assert_int_equal(landing_make_directory(root_fd, "a"), 1);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_refused(names[i], -EXDEV);
	assert_outside_is_untouched();
}

static void test_no_link_is_followed(void **state)
{
	(void)state;
	assert_int_equal(landing_make_link(root_fd, "way", "../outside"), 0);
	assert_refused("way/canary", -ENOTDIR);
	assert_int_equal(landing_make_directory(root_fd, "way"), -ENOTDIR);
	assert_int_equal(landing_close_directory(root_fd, "way", 0777), -ENOTDIR);

	assert_int_equal(landing_make_link(root_fd, "way", "../outside/canary"), 0);
	assert_int_equal(land_file("way", 0644), 0);
	assert_int_equal(mode_of("root/way"), S_IFREG | 0644);
	assert_outside_is_untouched();
}

static void test_modes_give_no_privilege(void **state)
{
	(void)state;
	assert_int_equal(land_file("file", 06755), 0);
	assert_int_equal(mode_of("root/file"), S_IFREG | 0755);
	assert_int_equal(landing_make_directory(root_fd, "a"), 1);
	assert_int_equal(landing_close_directory(root_fd, "a", 02775), 0);
	assert_int_equal(mode_of("root/a"), S_IFDIR | 0775);
}

static void test_only_files_and_links_are_replaced(void **state)
{
	(void)state;
	assert_int_equal(mkfifoat(root_fd, "fifo", 0600), 0);
	assert_int_equal(land_file("fifo", 0644), -EEXIST);
	assert_int_equal(landing_make_directory(root_fd, "a"), 1);
	assert_int_equal(landing_make_directory(root_fd, "a"), 0);
	assert_int_equal(landing_make_link(root_fd, "a", "x"), -EISDIR);
	assert_int_equal(count_entries("root"), 2);
}

static void make_path(uint64_t *seed, char *ret)
{
	static const char *const parts[] = { "a", "b", "..", "..", "outside", "canary", "." };

	ret = stpcpy(ret, parts[unit_below(seed, ARRAY_SIZE(parts))]);
	for (size_t more = unit_below(seed, 3); more > 0; more--)
		ret = stpcpy(stpcpy(ret, "/"), parts[unit_below(seed, ARRAY_SIZE(parts))]);
}

/* Links lead only to `outside`, so that even a failure of this test stays in its own directory. */
static void test_no_sequence_of_entries_gets_out(void **state)
{
	AUTO_FREE char *outside = must_format("%s/outside", directory);
	uint64_t seed = 7;
	int landed = 0;

	(void)state;
	for (int i = 0; i < 5000; i++) {
		size_t kind = unit_below(&seed, 16);
		char name[64];

		make_path(&seed, name);
		if (strstr(name, "..") && strstr(strstr(name, "..") + 2, ".."))
			continue;
		landed += (kind < 6    ? landing_make_link(root_fd, name, outside)
			   : kind < 12 ? land_file(name, 0777)
			   : kind < 15 ? landing_close_directory(root_fd, name, 0777)
				       : landing_make_directory(root_fd, name)) >= 0;
	}
	assert_true(landed > 100);
	assert_outside_is_untouched();
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_names_that_lead_out_are_refused),
		TEST(test_no_link_is_followed),
		TEST(test_modes_give_no_privilege),
		TEST(test_only_files_and_links_are_replaced),
		TEST(test_no_sequence_of_entries_gets_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
