#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/own.h"
#include "manager/headroom.h"

static char directory[] = "/tmp/deskbox-unit-XXXXXX";

static void put(const char *path, const char *text)
{
	unlink(path);
	assert_int_equal(file_create(AT_FDCWD, path, 0600, text, strlen(text)), 0);
}

static int set_up(void **state)
{
	(void)state;
	return !mkdtemp(directory) || chdir(directory) < 0 ||
	       file_make_directories(AT_FDCWD, "v2/own", 0700) < 0 || mkdir("v1", 0700) < 0;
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
	return chdir("/") ?: nftw(directory, on_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void test_with_no_cgroup_it_is_what_is_available(void **state)
{
	(void)state;
	put("meminfo", "MemTotal:  8388608 kB\nMemFree:  1024 kB\nMemAvailable:   307200 kB\n");
	assert_int_equal(headroom_mb("meminfo", -1), 300);
	assert_true(headroom_mb("missing", -1) > INT32_MAX);
}

static void test_a_limit_further_up_counts_and_cached_files_are_free(void **state)
{
	AUTO_CLOSE int fd = open("v2/own", O_PATH | O_CLOEXEC);

	(void)state;
	put("v2/own/cgroup.procs", "");
	put("v2/own/memory.max", "max\n");
	put("v2/cgroup.procs", "");
	put("v2/memory.max", "1048576000\n");
	put("v2/memory.current", "943718400\n");
	put("v2/memory.stat", "shmem 99999999\ninactive_file 20971520\nactive_file 3145728\n");
	put("meminfo", "MemAvailable: 307200 kB\n");
	assert_int_equal(headroom_mb("meminfo", fd), 123);

	put("meminfo", "MemAvailable: 51200 kB\n");
	assert_int_equal(headroom_mb("meminfo", fd), 50);
}

static void test_v1(void **state)
{
	AUTO_CLOSE int fd = open("v1", O_PATH | O_CLOEXEC);

	(void)state;
	put("meminfo", "MemAvailable: 307200 kB\n");
	put("v1/cgroup.procs", "");
	put("v1/memory.limit_in_bytes", "9223372036854771712\n");
	put("v1/memory.usage_in_bytes", "943718400\n");
	put("v1/memory.stat", "inactive_file 1048576\ntotal_inactive_file 10485760\n");
	assert_int_equal(headroom_mb("meminfo", fd), 300);

	put("v1/memory.limit_in_bytes", "1048576000\n");
	assert_int_equal(headroom_mb("meminfo", fd), 110);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_with_no_cgroup_it_is_what_is_available),
		cmocka_unit_test(test_a_limit_further_up_counts_and_cached_files_are_free),
		cmocka_unit_test(test_v1),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
