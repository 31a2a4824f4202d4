#include "common/unix.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/own.h"

#define LISTEN_BACKLOG 128

union descriptor_message {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

/* Returns a socket that is bound or connected to name below fd, or to fd itself if name is NULL. */
static int open_socket(int fd, const char *name, bool listens)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	int length = snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d%s%s",
			      fd, name ? "/" : "", name ? name : "");
	if ((size_t)length >= sizeof(address.sun_path))
		return -ENAMETOOLONG;

	AUTO_CLOSE int socket_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (socket_fd < 0)
		return -errno;

	const struct sockaddr *generic = (const struct sockaddr *)&address;
	if (!listens)
		return connect(socket_fd, generic, sizeof(address)) < 0 ? -errno
									: take_fd(&socket_fd);
	if (bind(socket_fd, generic, sizeof(address)) < 0 || listen(socket_fd, LISTEN_BACKLOG) < 0)
		return -errno;
	return take_fd(&socket_fd);
}

int unix_listen(int dir_fd, const char *name)
{
	return open_socket(dir_fd, name, true);
}

int unix_connect(int dir_fd, const char *name)
{
	return open_socket(dir_fd, name, false);
}

int unix_connect_opened(int path_fd)
{
	return open_socket(path_fd, NULL, false);
}

ssize_t unix_send(int socket_fd, const struct iovec *parts, size_t count, int fd)
{
	union descriptor_message control = { .space = { 0 } };
	struct msghdr message = { .msg_iov = (struct iovec *)parts, .msg_iovlen = count };

	if (fd >= 0) {
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}

	ssize_t n = TEMP_FAILURE_RETRY(sendmsg(socket_fd, &message, MSG_NOSIGNAL));
	return n < 0 ? -errno : n;
}

ssize_t unix_receive(int socket_fd, void *data, size_t size, int *ret_fd)
{
	union descriptor_message control;
	struct iovec part = { data, size };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };

	/* CMSG_LEN and not CMSG_SPACE, whose padding has room for a second descriptor. */
	if (ret_fd) {
		message.msg_control = &control;
		message.msg_controllen = CMSG_LEN(sizeof(int));
	}

	ssize_t n = TEMP_FAILURE_RETRY(recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC));
	if (n < 0)
		return -errno;

	if (ret_fd) {
		const struct cmsghdr *header = CMSG_FIRSTHDR(&message);

		*ret_fd = -1;
		if (header && header->cmsg_type == SCM_RIGHTS &&
		    header->cmsg_len == CMSG_LEN(sizeof(int)))
			memcpy(ret_fd, CMSG_DATA(header), sizeof(int));
	}
	return n;
}
