#include "proxy/filter.h"

#include <fcntl.h>
#include <linux/netlink.h>

#include "common/own.h"
#include "common/syscalls.h"
#include "common/worker.h"

static const struct syscall_rule rules[] = {
	/*
	 * TCP to servers, UDP to name servers, and netlink for the machine's own addresses. No Unix
	 * socket: the host's abstract ones are in the network namespace that we share.
	 */
	SYSCALL_ALLOW_SOCKET(socket, AF_INET, SOCK_STREAM, 0),
	SYSCALL_ALLOW_SOCKET(socket, AF_INET6, SOCK_STREAM, 0),
	SYSCALL_ALLOW_SOCKET(socket, AF_INET, SOCK_DGRAM, 0),
	SYSCALL_ALLOW_SOCKET(socket, AF_INET6, SOCK_DGRAM, 0),
	SYSCALL_ALLOW_SOCKET(socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE),

	/* getifaddrs binds its socket. Only the keeper makes one listen. */
	SYSCALL_ALLOW(bind),
	SYSCALL_ALLOW(connect),

	/* The relay's pipes. */
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_SETPIPE_SZ)),
	SYSCALL_ALLOW(splice),

	/* The memory that outlasts a restart, and not the operator's log on standard error. */
	SYSCALL_ALLOW(ftruncate, ARGUMENT_IS(0, WORKER_FD_MEMORY)),
};

int filter_load(void)
{
	return syscalls_restrict(SYSCALLS_LOOP | SYSCALLS_NO_FILES, rules, ARRAY_SIZE(rules));
}
