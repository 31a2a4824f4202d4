#include "proxy/filter.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "common/own.h"
#include "common/syscalls.h"
#include "common/worker.h"

#define WITHOUT_FLAGS (~(scmp_datum_t)(SOCK_NONBLOCK | SOCK_CLOEXEC))
#define ALLOW_SOCKET(family, type, protocol)                                                   \
	SYSCALL_ALLOW(socket, ARGUMENT_IS(0, family), ARGUMENT_MASKED(1, WITHOUT_FLAGS, type), \
		      ARGUMENT_IS(2, protocol))

static const struct syscall_rule rules[] = {
	/* The loop. From 1.45 libuv tries io_uring, whose operations no filter would see. */
	SYSCALL_ALLOW(epoll_create1),
	SYSCALL_ALLOW(epoll_ctl),
	SYSCALL_ALLOW(epoll_pwait),
	SYSCALL_ALLOW(epoll_wait),
	SYSCALL_ALLOW(eventfd2),
	SYSCALL_FAIL(io_uring_setup, ENOSYS),

	/*
	 * TCP to servers, UDP to name servers, and netlink for the machine's own addresses. No Unix
	 * socket: the host's abstract ones are in the network namespace that we share.
	 */
	ALLOW_SOCKET(AF_INET, SOCK_STREAM, 0),
	ALLOW_SOCKET(AF_INET6, SOCK_STREAM, 0),
	ALLOW_SOCKET(AF_INET, SOCK_DGRAM, 0),
	ALLOW_SOCKET(AF_INET6, SOCK_DGRAM, 0),
	ALLOW_SOCKET(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE),

	/* Using sockets. getifaddrs binds its own. Only the keeper makes one listen. */
	SYSCALL_ALLOW(accept4),
	SYSCALL_ALLOW(bind),
	SYSCALL_ALLOW(connect),
	SYSCALL_ALLOW(getsockname),
	SYSCALL_ALLOW(getsockopt),
	SYSCALL_ALLOW(recvfrom),
	SYSCALL_ALLOW(recvmsg),
	SYSCALL_ALLOW(sendmsg),
	SYSCALL_ALLOW(sendto),
	SYSCALL_ALLOW(setsockopt),
	SYSCALL_ALLOW(shutdown),

	/* The relay's pipes. */
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_SETPIPE_SZ)),
	SYSCALL_ALLOW(pipe2),
	SYSCALL_ALLOW(splice),

	/* Descriptors that it holds. Other uses of fcntl and ioctl can signal another process. */
	SYSCALL_ALLOW(close),
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_DUPFD_CLOEXEC)),
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_GETFD)),
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_GETFL)),
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_SETFD)),
	SYSCALL_ALLOW(fcntl, ARGUMENT_IS(1, F_SETFL)),
	SYSCALL_ALLOW(ioctl, ARGUMENT_IS(1, FIONBIO)),
	SYSCALL_ALLOW(read),

	/* The memory that outlasts a restart, and not the operator's log on standard error. */
	SYSCALL_ALLOW(ftruncate, ARGUMENT_IS(0, WORKER_FD_MEMORY)),

	/* Keys and query ids. c-ares reads the host's name, and libuv the kernel's version. */
	SYSCALL_ALLOW(getrandom),
	SYSCALL_ALLOW(uname),

	/* c-ares, OpenSSL and the C library look for their settings, and do without. */
	SYSCALL_FAIL(access, ENOENT),
	SYSCALL_FAIL(faccessat, ENOENT),
	SYSCALL_FAIL(fstat, ENOENT),
	SYSCALL_FAIL(newfstatat, ENOENT),
	SYSCALL_FAIL(open, ENOENT),
	SYSCALL_FAIL(openat, ENOENT),
	SYSCALL_FAIL(readlink, ENOENT),
	SYSCALL_FAIL(readlinkat, ENOENT),
	SYSCALL_FAIL(stat, ENOENT),
	SYSCALL_FAIL(statx, ENOENT),
};

int filter_load(void)
{
	return syscalls_restrict(rules, ARRAY_SIZE(rules));
}
