#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/own.h"
#include "proxy/filter.h"

#define KILLED (-SIGSYS)
#define CALL(outcome, name, ...)                                 \
	{                                                        \
#name "(" #__VA_ARGS__ ")", outcome, SYS_##name, \
		{                                                \
			__VA_ARGS__                              \
		}                                                \
	}

/* No call here would do anything if it were let through. */
static const struct call {
	const char *text;
	int outcome; /* 0, an errno, or KILLED. */
	long number;
	long arguments[6];
} calls[] = {
	CALL(0, socket, AF_INET, SOCK_STREAM | SOCK_CLOEXEC),
	CALL(0, socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE),
	CALL(KILLED, socket, AF_UNIX, SOCK_STREAM),
	CALL(KILLED, socket, AF_INET, SOCK_RAW),
	CALL(KILLED, socket, AF_INET, SOCK_STREAM, IPPROTO_SCTP),
	CALL(KILLED, socket, AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER),
	CALL(KILLED, socketpair, AF_UNIX, SOCK_STREAM),
	CALL(KILLED, listen, -1),
	CALL(0, mmap, 0, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1),
	CALL(KILLED, mmap, 0, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1),
	CALL(KILLED, mprotect, 0, 0, PROT_EXEC),
	CALL(EBADF, fcntl, -1, F_GETFL),
	CALL(KILLED, fcntl, -1, F_SETOWN),
	CALL(EBADF, ioctl, -1, FIONBIO),
	CALL(KILLED, ioctl, -1, TIOCSTI),
	CALL(KILLED, ftruncate, -1),
	CALL(ENOENT, openat, -1),
	CALL(ENOSYS, io_uring_setup, 0),
	CALL(KILLED, execve, 0),
	CALL(KILLED, clone, CLONE_THREAD),
	CALL(KILLED, clone3, 0),
	CALL(KILLED, unshare, 0),
	CALL(KILLED, mount, 0),
	CALL(KILLED, ptrace, -1),
	CALL(KILLED, kill, 0, 0),
	CALL(KILLED, tgkill, 0, 0, 0),
	CALL(KILLED, bpf, -1),
};

/* Returns what act returned in a child that has the filter, or minus the signal that ended it. */
static int under_filter(int (*act)(const void *argument), const void *argument)
{
	int status;

	pid_t pid = fork();
	assert_true(pid >= 0);
	if (pid == 0) {
		signal(SIGABRT, SIG_DFL);
		if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 || filter_load() < 0)
			_exit(UINT8_MAX);
		_exit(act(argument));
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

static int make_call(const void *argument)
{
	const struct call *call = argument;
	const long *a = call->arguments;

	return syscall(call->number, a[0], a[1], a[2], a[3], a[4], a[5]) < 0 ? errno : 0;
}

static void test_each_call_has_its_outcome(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		int outcome = under_filter(make_call, &calls[i]);

		if (outcome != calls[i].outcome)
			fail_msg("%s gave %d, not %d", calls[i].text, outcome, calls[i].outcome);
	}
}

static int list_addresses(const void *argument)
{
	struct ifaddrs *interfaces;

	(void)argument;
	return getifaddrs(&interfaces) < 0 ? errno : 0;
}

static void test_the_machine_s_addresses_can_be_listed(void **state)
{
	(void)state;
	assert_int_equal(under_filter(list_addresses, NULL), 0);
}

static int give_up(const void *argument)
{
	(void)argument;
	abort();
}

static void test_an_abort_is_not_taken_for_a_forbidden_call(void **state)
{
	(void)state;
	assert_int_equal(under_filter(give_up, NULL), -SIGABRT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_call_has_its_outcome),
		cmocka_unit_test(test_the_machine_s_addresses_can_be_listed),
		cmocka_unit_test(test_an_abort_is_not_taken_for_a_forbidden_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
