#include "common/syscalls.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "common/own.h"

static const struct syscall_rule basic_rules[] = {
	/* malloc. No new code can be mapped. qsort asks how much memory the machine has. */
	SYSCALL_ALLOW(mmap, ARGUMENT_MASKED(2, PROT_EXEC, 0)),
	SYSCALL_ALLOW(mprotect, ARGUMENT_MASKED(2, PROT_EXEC, 0)),
	SYSCALL_ALLOW(brk),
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

int syscalls_restrict(const struct syscall_rule *rules, size_t count)
{
	const struct syscall_rule signal_self =
		SYSCALL_ALLOW(tgkill, ARGUMENT_IS(0, (scmp_datum_t)getpid()));

	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
	if (!filter)
		return -ENOMEM;

	int r = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS)
			?: seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1)
			?: add_rules(filter, basic_rules, ARRAY_SIZE(basic_rules))
			?: add_rules(filter, &signal_self, 1)
			?: add_rules(filter, rules, count) ?: seccomp_load(filter);
	seccomp_release(filter);
	return r;
}
