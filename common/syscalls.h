/* Holding one of our own programs to a list of system calls. That program links libseccomp. */
#pragma once

#include <errno.h>
#include <seccomp.h>
#include <stddef.h>

#define SYSCALL_CONDITIONS_MAX 3

/* Several rules may name one call, if each has conditions. The first unused one is all zeroes. */
struct syscall_rule {
	int number;
	uint32_t action;
	struct scmp_arg_cmp conditions[SYSCALL_CONDITIONS_MAX];
};

/* clang-format off */
#define SYSCALL_ALLOW(name, ...) { SCMP_SYS(name), SCMP_ACT_ALLOW, { __VA_ARGS__ } }
#define SYSCALL_FAIL(name, error, ...) { SCMP_SYS(name), SCMP_ACT_ERRNO(error), { __VA_ARGS__ } }
#define ARGUMENT_IS(index, value) { index, SCMP_CMP_EQ, value, 0 }
#define ARGUMENT_MASKED(index, mask, value) { index, SCMP_CMP_MASKED_EQ, mask, value }
/* clang-format on */

/*
 * From now on, a call kills the process with SIGSYS unless a rule names it or every program needs
 * it: for memory that is not executable, the time, locks, and exiting or aborting. Calls that this
 * architecture lacks are passed over. Call it before starting a thread.
 */
int syscalls_restrict(const struct syscall_rule *rules, size_t count);
