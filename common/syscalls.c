#include "common/syscalls.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/own.h"

/* How glibc 2.42 asks for TCGETS. The kernel's header for it clashes with the C library's. */
#define TERMIOS2_GET _IOR('T', 0x2a, char[44])

#define CLONE_NAMESPACES                                                              \
	(CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID | \
	 CLONE_NEWUSER | CLONE_NEWUTS)

static const struct syscall_rule basic_rules[] = {
	/* malloc, which seeds itself. No new code can be mapped. qsort asks for the memory's size.
	 */
	SYSCALL_ALLOW(mmap, ARGUMENT_MASKED(2, PROT_EXEC, 0)),
	SYSCALL_ALLOW(mprotect, ARGUMENT_MASKED(2, PROT_EXEC, 0)),
	SYSCALL_ALLOW(brk),
	SYSCALL_ALLOW(getrandom),
	SYSCALL_ALLOW(madvise),
	SYSCALL_ALLOW(mremap),
	SYSCALL_ALLOW(munmap),
	SYSCALL_ALLOW(sysinfo),

	/* The time, on a machine where the vDSO cannot tell it. */
	SYSCALL_ALLOW(clock_getres),
	SYSCALL_ALLOW(clock_gettime),
	SYSCALL_ALLOW(gettimeofday),
	SYSCALL_ALLOW(time),

	/* Libraries take locks even in a program with one thread. */
	SYSCALL_ALLOW(futex),
	SYSCALL_ALLOW(sched_yield),

	/* Signals, being stopped and continued, exit and abort. */
	SYSCALL_ALLOW(exit),
	SYSCALL_ALLOW(exit_group),
	SYSCALL_ALLOW(getpid),
	SYSCALL_ALLOW(gettid),
	SYSCALL_ALLOW(restart_syscall),
	SYSCALL_ALLOW(rt_sigaction),
	SYSCALL_ALLOW(rt_sigprocmask),
	SYSCALL_ALLOW(rt_sigreturn),
	SYSCALL_ALLOW(sigaltstack),

	/* Last words. A sanitizer first asks whether they go to a terminal. */
	SYSCALL_ALLOW(write),
	SYSCALL_ALLOW(writev),
	SYSCALL_FAIL(ioctl, ENOTTY, ARGUMENT_IS(1, TCGETS)),
	SYSCALL_FAIL(ioctl, ENOTTY, ARGUMENT_IS(1, TERMIOS2_GET)),
};

static const struct syscall_rule loop_rules[] = {
	/* From 1.45 libuv reads the kernel's version and tries io_uring, which no filter can watch.
	 */
	SYSCALL_ALLOW(epoll_create1),
	SYSCALL_ALLOW(epoll_ctl),
	SYSCALL_ALLOW(epoll_pwait),
	SYSCALL_ALLOW(epoll_wait),
	SYSCALL_ALLOW(eventfd2),
	SYSCALL_ALLOW(pipe2),
	SYSCALL_ALLOW(uname),
	SYSCALL_FAIL(io_uring_setup, ENOSYS),

	/* Sockets that it holds, and those that come in through them. */
	SYSCALL_ALLOW(accept4),
	SYSCALL_ALLOW(getsockname),
	SYSCALL_ALLOW(getsockopt),
	SYSCALL_ALLOW(recvfrom),
	SYSCALL_ALLOW(recvmsg),
	SYSCALL_ALLOW(sendmsg),
	SYSCALL_ALLOW(sendto),
	SYSCALL_ALLOW(setsockopt),
	SYSCALL_ALLOW(shutdown),

	/* Any descriptor that it holds. Other uses of fcntl and ioctl can signal another process.
	 */
	SYSCALL_ALLOW(close),
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_DUPFD_CLOEXEC)),
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_GETFD)),
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_GETFL)),
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_SETFD)),
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_SETFL)),
	SYSCALL_ALLOW(ioctl, ARGUMENT_IS(1, FIONBIO)),
	SYSCALL_ALLOW(read),
};

static const struct syscall_rule thread_rules[] = {
	/* A filter cannot read the flags of clone3. Without it, glibc uses clone. */
	SYSCALL_FAIL(clone3, ENOSYS),
	SYSCALL_ALLOW(clone, ARGUMENT_MASKED(0, CLONE_THREAD | CLONE_NAMESPACES, CLONE_THREAD)),

	/* What a new thread registers, and the names of it and its stack. */
	SYSCALL_ALLOW(rseq),
	SYSCALL_ALLOW(set_robust_list),
	SYSCALL_ALLOW(prctl, ARGUMENT_IS(0, PR_SET_NAME)),
	SYSCALL_ALLOW(prctl, ARGUMENT_IS(0, PR_SET_VMA)),

	/* How many threads to start, and how large a stack. No limit can be changed. */
	SYSCALL_ALLOW(getrlimit),
	SYSCALL_ALLOW(prlimit64, ARGUMENT_IS(0, 0), ARGUMENT_IS(2, 0)),
	SYSCALL_ALLOW(sched_getaffinity),

	/* A sanitizer's thread waits here while another one writes its report. */
	SYSCALL_ALLOW(clock_nanosleep),
	SYSCALL_ALLOW(nanosleep),
};

/* Libraries look for their settings and for facts about the machine, and do without. */
static const struct syscall_rule no_file_rules[] = {
	SYSCALL_FAIL(access, ENOENT),	SYSCALL_FAIL(faccessat, ENOENT),
	SYSCALL_FAIL(fstat, ENOENT),	SYSCALL_FAIL(newfstatat, ENOENT),
	SYSCALL_FAIL(open, ENOENT),	SYSCALL_FAIL(openat, ENOENT),
	SYSCALL_FAIL(readlink, ENOENT), SYSCALL_FAIL(readlinkat, ENOENT),
	SYSCALL_FAIL(stat, ENOENT),	SYSCALL_FAIL(statx, ENOENT),
};

static int add_rules(scmp_filter_ctx filter, const struct syscall_rule *rules, size_t count)
{
	int r = 0;

	for (const struct syscall_rule *rule = rules; r == 0 && rule < rules + count; rule++) {
		unsigned int used = 0;

		while (used < SYSCALL_CONDITIONS_MAX && rule->conditions[used].op)
			used++;
		if (rule->number >= 0)
			r = seccomp_rule_add_array(filter, rule->action, rule->number, used,
						   rule->conditions);
	}
	return r;
}

static int add_groups(scmp_filter_ctx filter, unsigned int groups)
{
	int r = add_rules(filter, basic_rules, ARRAY_SIZE(basic_rules));

	if (r == 0 && (groups & SYSCALLS_LOOP))
		r = add_rules(filter, loop_rules, ARRAY_SIZE(loop_rules));
	if (r == 0 && (groups & SYSCALLS_THREADS))
		r = add_rules(filter, thread_rules, ARRAY_SIZE(thread_rules));
	if (r == 0 && (groups & SYSCALLS_NO_FILES))
		r = add_rules(filter, no_file_rules, ARRAY_SIZE(no_file_rules));
	return r;
}

int syscalls_restrict(unsigned int groups, const struct syscall_rule *rules, size_t count)
{
	const struct syscall_rule signal_self =
		SYSCALL_ALLOW(tgkill, ARGUMENT_IS(0, (scmp_datum_t)getpid()));

	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
	if (!filter)
		return -ENOMEM;

	int r = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS)
			?: seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1)
			?: add_groups(filter, groups)
			?: add_rules(filter, &signal_self, 1)
			?: add_rules(filter, rules, count) ?: seccomp_load(filter);
	seccomp_release(filter);
	return r;
}

int syscalls_refuse(const struct syscall_rule *rules, size_t count)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	if (!filter)
		return -ENOMEM;

	int r = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1)
			?: add_rules(filter, rules, count) ?: seccomp_load(filter);
	seccomp_release(filter);
	return r;
}
