#include "tests/unit/unit.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/own.h"
#include "session/lease.h"
#include "session/tree.h"

static int enter_scratch(void **state)
{
	char *path = must_strdup("/tmp/deskbox-unit-XXXXXX");

	*state = path;
	umask(022);
	return mkdtemp(path) ? chdir(path) : -1;
}

static int leave_scratch(void **state)
{
	AUTO_FREE char *path = *state;

	return chdir("/") < 0 ? -1 : tree_remove(AT_FDCWD, path);
}

static bool exists(const char *path)
{
	return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static void make_file(const char *path, mode_t mode)
{
	assert_int_equal(file_create(AT_FDCWD, path, mode, "text", 4), 0);
}

static void copies_only_what_everyone_may_read(void **state)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct stat status;

	(void)state;
	assert_int_equal(mkdir("from", 0755) | mkdir("from/private", 0754) | mkdir("to", 0755), 0);
	make_file("from/public", 04755);
	make_file("from/key", 0640);
	make_file("from/private/inner", 0644);
	assert_int_equal(symlink("key", "from/link") | mkfifo("from/fifo", 0644), 0);

	AUTO_CLOSE int to_fd = tree_open(AT_FDCWD, "to");
	assert_int_equal(tree_copy_public(AT_FDCWD, to_fd, "from"), 0);
	assert_int_equal(tree_copy_public(AT_FDCWD, to_fd, "missing"), 0);

	assert_int_equal(file_read(to_fd, "from/public", 100, &text), 0);
	assert_string_equal(text.data, "text");
	assert_int_equal(stat("to/from/public", &status), 0);
	assert_int_equal(status.st_mode & 07777, 0755);
	assert_true(exists("to/from/link"));
	assert_int_equal(file_read(to_fd, "from/link", 100, &text), -ENOENT);
	assert_false(exists("to/from/private") || exists("to/from/fifo"));
}

static void removing_does_not_follow_links(void **state)
{
	(void)state;
	assert_int_equal(file_make_directories(AT_FDCWD, "doomed/deep", 0755), 0);
	assert_int_equal(mkdir("kept", 0755) | symlink("../../kept", "doomed/deep/link"), 0);
	make_file("kept/canary", 0644);

	assert_int_equal(tree_remove(AT_FDCWD, "doomed"), 0);
	assert_false(exists("doomed"));
	assert_true(exists("kept/canary"));
}

static int release_if_allowed(const char *name, void *context)
{
	assert_string_equal(name, "dropped");
	return *(bool *)context ? 0 : -EBUSY;
}

static void a_sweep_takes_only_what_nobody_holds(void **state)
{
	bool allowed = false;

	(void)state;
	int first = lease_create(AT_FDCWD, "held", 0700);
	AUTO_CLOSE int copy = dup(first);
	assert_int_equal(close(first) | close(lease_create(AT_FDCWD, "dropped", 0700)), 0);
	assert_int_equal(lease_create(AT_FDCWD, "held", 0700), -EEXIST);

	assert_int_equal(lease_sweep(AT_FDCWD, release_if_allowed, &allowed), 1);
	assert_true(exists("dropped"));

	allowed = true;
	assert_int_equal(lease_sweep(AT_FDCWD, release_if_allowed, &allowed), 0);
	assert_false(exists("dropped"));
	assert_true(exists("held"));
}

/* The network directory of a process that has exited can be opened, but not read. */
static void an_unreadable_directory_is_not_an_empty_one(void **state)
{
	siginfo_t info;
	pid_t pid = fork();

	(void)state;
	if (pid == 0)
		_exit(0);
	assert_int_equal(waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT), 0);

	AUTO_FREE char *path = must_format("/proc/%d/net", pid);
	AUTO_CLOSE int fd = tree_open(AT_FDCWD, path);
	assert_true(fd >= 0);
	assert_int_equal(tree_check_empty(fd), -EINVAL);
	assert_int_equal(waitpid(pid, NULL, 0), pid);
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCRATCH(copies_only_what_everyone_may_read),
		IN_SCRATCH(removing_does_not_follow_links),
		cmocka_unit_test(an_unreadable_directory_is_not_an_empty_one),
		IN_SCRATCH(a_sweep_takes_only_what_nobody_holds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
