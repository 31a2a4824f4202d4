#include "clients/cli/private_socket.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/loop.h"
#include "common/own.h"

#define LISTEN_BACKLOG 16

struct private_socket {
	struct sockaddr_un address;
	int fd;
	struct watch *watch;
	tcp_socket_fn *on_caller;
	void *context;
};

static void on_knock(void *context, int events)
{
	const struct private_socket *listener = context;

	(void)events;
	int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd >= 0)
		listener->on_caller(listener->context, fd);
}

/* By the umask, so that the mode is 0600 from the first moment. */
static int bind_privately(const struct sockaddr_un *address)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;

	mode_t saved = umask(0177);
	int r = bind(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 ? -errno : 0;
	umask(saved);
	return r < 0 ? r : take_fd(&fd);
}

int private_socket_new(const char *path, tcp_socket_fn *on_caller, void *context,
		       struct private_socket **ret, struct fault *fault)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strlen(path);

	/* An empty path would be an abstract socket, which has no mode. */
	if (length == 0 || length >= sizeof(address.sun_path))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "The path of a socket must have 1 to %zu bytes.",
				 sizeof(address.sun_path) - 1);
	memcpy(address.sun_path, path, length);

	int fd = bind_privately(&address);
	if (fd == -EADDRINUSE)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "%s exists already; remove it, or choose another path.", path);
	if (fd < 0)
		return fault_errno(fault, fd, "Cannot make the socket %s", path);

	struct private_socket *listener = must_alloc(sizeof(*listener));
	*listener = (struct private_socket){ address, fd, NULL, on_caller, context };
	if (listen(fd, LISTEN_BACKLOG) < 0 ||
	    !(listener->watch = watch_new(fd, WATCH_READ, on_knock, listener))) {
		private_socket_free(listener);
		return fault_set(fault, FAULT_INTERNAL, "Cannot listen on %s.", path);
	}
	*ret = listener;
	return 0;
}

void private_socket_free(struct private_socket *listener)
{
	if (!listener)
		return;
	unlink(listener->address.sun_path);
	watch_free(listener->watch);
	close_fd(&listener->fd);
	free(listener);
}
