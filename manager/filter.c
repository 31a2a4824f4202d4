#include "manager/filter.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "common/own.h"
#include "common/syscalls.h"

static const struct syscall_rule rules[] = {
	/* Keepers and workers. The listener is open already, and the manager dials no host. */
	SYSCALL_ALLOW_SOCKET(socket, AF_UNIX, SOCK_STREAM, 0),
	SYSCALL_ALLOW_SOCKET(socketpair, AF_UNIX, SOCK_STREAM, 0),
	SYSCALL_ALLOW(connect),

	/* libwebsockets looks at a client's socket for itself. */
	SYSCALL_ALLOW(getpeername),
	SYSCALL_ALLOW(poll),
	SYSCALL_ALLOW(ppoll),

	/* Reading the state directory, the host's authorities and how much room the host has. */
	SYSCALL_ALLOW(access),
	SYSCALL_ALLOW(faccessat),
	SYSCALL_ALLOW(faccessat2),
	SYSCALL_ALLOW(fstat),
	SYSCALL_ALLOW(fstatfs),
	SYSCALL_ALLOW(getdents64),
	SYSCALL_ALLOW(lseek),
	SYSCALL_ALLOW(newfstatat),
	SYSCALL_ALLOW(openat),
	SYSCALL_ALLOW(pread64),
	SYSCALL_ALLOW(statfs),
	SYSCALL_ALLOW(statx),

	/* Making and discarding a recording's files, and emptying the file that has our URL. */
	SYSCALL_ALLOW(fchmod),
	SYSCALL_ALLOW(flock),
	SYSCALL_ALLOW(fsetxattr),
	SYSCALL_ALLOW(ftruncate),
	SYSCALL_ALLOW(mkdirat),
	SYSCALL_ALLOW(unlinkat),

	/* The threads that parse large messages give way to the loop. */
	SYSCALL_ALLOW(setpriority, ARGUMENT_IS(0, PRIO_PROCESS), ARGUMENT_IS(1, 0)),

	/* OpenSSL believes the environment only in a program that is not setuid. */
	SYSCALL_ALLOW(getegid),
	SYSCALL_ALLOW(geteuid),
	SYSCALL_ALLOW(getgid),
	SYSCALL_ALLOW(getuid),

	/* The launcher's end. */
	SYSCALL_ALLOW(wait4),

#ifdef __SANITIZE_ADDRESS__
	/* To look for leaks, LeakSanitizer stops our threads from a process that traces them. */
	SYSCALL_ALLOW(clone, ARGUMENT_IS(0, CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_UNTRACED)),
	SYSCALL_ALLOW(getdents),
	SYSCALL_ALLOW(getppid),
	SYSCALL_ALLOW(open),
	SYSCALL_ALLOW(prctl, ARGUMENT_IS(0, PR_GET_DUMPABLE)),
	SYSCALL_ALLOW(prctl, ARGUMENT_IS(0, PR_SET_DUMPABLE)),
	SYSCALL_ALLOW(prctl, ARGUMENT_IS(0, PR_SET_PDEATHSIG)),
	SYSCALL_ALLOW(prctl, ARGUMENT_IS(0, PR_SET_PTRACER)),
	SYSCALL_ALLOW(ptrace),
	SYSCALL_ALLOW(readlink),
	SYSCALL_ALLOW(readlinkat),
	SYSCALL_ALLOW(stat),
#endif
};

int filter_load_early(void)
{
	static const struct syscall_rule refusals[] = {
		SYSCALL_FAIL(io_uring_setup, ENOSYS),
		SYSCALL_FAIL(socket, EAFNOSUPPORT, ARGUMENT_IS(0, AF_NETLINK)),
	};

	return syscalls_refuse(refusals, ARRAY_SIZE(refusals));
}

int filter_load(void)
{
	return syscalls_restrict(SYSCALLS_LOOP | SYSCALLS_THREADS, rules, ARRAY_SIZE(rules));
}
