/* Holding one of our own programs to a list of system calls. That program links libseccomp. */
#pragma once

#include <errno.h>
#include <seccomp.h>
#include <stddef.h>
#include <sys/socket.h>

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
#define SYSCALL_ALLOW_SOCKET(name, family, type, protocol) \
	SYSCALL_ALLOW(name, ARGUMENT_IS(0, family), ARGUMENT_IS(2, protocol), \
		      ARGUMENT_MASKED(1, ~(scmp_datum_t)(SOCK_NONBLOCK | SOCK_CLOEXEC), type))
/* clang-format on */

/* Rules that several programs share. */
enum syscall_group {
	SYSCALLS_LOOP = 1 << 0,	    /* libuv's loop, and the descriptors and peers on it. */
	SYSCALLS_THREADS = 1 << 1,  /* Threads, but no processes and no namespaces. */
	SYSCALLS_NO_FILES = 1 << 2, /* Looking for a file fails, instead of killing. */
};

/*
 * From now on, a call kills the process with SIGSYS unless a rule or one of the groups names it, or
 * every program needs it: for memory that is not executable, the time, locks, and exiting or
 * aborting. Calls that this architecture lacks are passed over. Call it before starting a thread.
 */
int syscalls_restrict(unsigned int groups, const struct syscall_rule *rules, size_t count);

/* From now on, these rules hold. Any other call is left alone. */
int syscalls_refuse(const struct syscall_rule *rules, size_t count);
