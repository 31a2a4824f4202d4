#include "display/filter.h"

#include <fcntl.h>

#include "common/own.h"
#include "common/syscalls.h"

static const struct syscall_rule rules[] = {
	/* libxcb, libvncserver and our other threads wait without libuv. */
	SYSCALL_ALLOW(poll),
	SYSCALL_ALLOW(ppoll),
	SYSCALL_ALLOW(pselect6),
	SYSCALL_ALLOW(select),

	/* The deadline for a silent X server. Where there is no alarm, glibc sets a timer. */
	SYSCALL_ALLOW(alarm),
	SYSCALL_ALLOW(setitimer),

	/* Memory in files: the pixels that X shares, each viewer's spool, and who has control. */
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_ADD_SEALS)),
	SYSCALL_ALLOW(ftruncate),
	SYSCALL_ALLOW(lseek),
	SYSCALL_ALLOW(memfd_create),
	SYSCALL_ALLOW(pread64),
	SYSCALL_ALLOW(pwrite64),
	SYSCALL_ALLOW(sendfile),

	/* libvncserver greets a socket of ours, whose place a spool then takes. */
	SYSCALL_ALLOW_SOCKET(socketpair, AF_UNIX, SOCK_STREAM, 0),
	SYSCALL_ALLOW(dup2),
	SYSCALL_ALLOW(dup3),
	SYSCALL_ALLOW(getpeername),
};

int filter_load(void)
{
	return syscalls_restrict(SYSCALLS_LOOP | SYSCALLS_THREADS | SYSCALLS_NO_FILES, rules,
				 ARRAY_SIZE(rules));
}
