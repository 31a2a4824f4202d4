/* Making system calls under a program's filter. Include that program's filter.h first. */
#pragma once

#include "tests/unit/unit.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/own.h"

#define KILLED (-SIGSYS)

/* clang-format off */
#define CALL(outcome, name, ...) { #name "(" #__VA_ARGS__ ")", outcome, SYS_##name, { __VA_ARGS__ } }
/* clang-format on */

/* Its arguments are such that it would do nothing if it were let through. */
struct trial {
	const char *text;
	int outcome; /* 0, an errno, or KILLED. */
	long number;
	long arguments[6];
};

/* Returns what act returned in a child that has the filter, or minus the signal that ended it. */
static inline int under_filter(int (*act)(const void *argument), const void *argument)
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

static inline int make_call(const void *argument)
{
	const struct trial *call = argument;
	const long *a = call->arguments;

	return syscall(call->number, a[0], a[1], a[2], a[3], a[4], a[5]) < 0 ? errno : 0;
}

static inline void assert_outcomes(const struct trial *calls, size_t count)
{
	for (const struct trial *call = calls; call < calls + count; call++) {
		int outcome = under_filter(make_call, call);

		if (outcome != call->outcome)
			fail_msg("%s gave %d, not %d", call->text, outcome, call->outcome);
	}
}

static inline void test_what_no_program_may_do(void **state)
{
	static const struct trial calls[] = {
		CALL(0, mmap, 0, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1),
		CALL(KILLED, mmap, 0, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1),
		CALL(KILLED, mprotect, 0, 0, PROT_EXEC),
		CALL(EBADF, fcntl, -1, F_GETFL),
		CALL(KILLED, fcntl, -1, F_SETOWN),
		CALL(EBADF, ioctl, -1, FIONBIO),
		CALL(KILLED, ioctl, -1, TIOCSTI),
		CALL(KILLED, listen, -1),
		CALL(ENOSYS, io_uring_setup, 0),
		CALL(KILLED, execve, 0),
		CALL(KILLED, execveat, -1),
		CALL(KILLED, clone, CLONE_SIGHAND),
		CALL(KILLED, clone, CLONE_THREAD | CLONE_NEWNET),
		CALL(KILLED, unshare, 0),
		CALL(KILLED, setns, -1),
		CALL(KILLED, mount, 0),
		CALL(KILLED, setuid, -1),
		CALL(KILLED, prlimit64, 0, -1, 1),
		CALL(KILLED, process_vm_readv, 0),
		CALL(KILLED, kill, 0, 0),
		CALL(KILLED, tgkill, 0, 0, 0),
		CALL(KILLED, bpf, -1),
#ifdef __x86_64__
		{ "getpid of x32", KILLED, SYS_getpid | __X32_SYSCALL_BIT, { 0 } },
#endif
	};

	(void)state;
	assert_outcomes(calls, ARRAY_SIZE(calls));
}

static inline int give_up(const void *argument)
{
	(void)argument;
	abort();
}

static inline void test_an_abort_is_not_taken_for_a_forbidden_call(void **state)
{
	(void)state;
	assert_int_equal(under_filter(give_up, NULL), -SIGABRT);
}

static inline void *allocate_on_thread(void *argument)
{
	(void)argument;
	return malloc(1);
}

static inline int run_thread(const void *argument)
{
	pthread_t thread;
	void *memory;

	(void)argument;
	return pthread_create(&thread, NULL, allocate_on_thread, NULL)
		       ?: pthread_join(thread, &memory);
}

static inline void test_a_thread_can_run(void **state)
{
	(void)state;
	assert_int_equal(under_filter(run_thread, NULL), 0);
}
