#include "clients/cli/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

struct watch *outlet_watch(int fd, watch_fn *on_ready, void *context)
{
	int flags = fcntl(fd, F_GETFL);
	struct watch *watch = watch_new(fd, 0, on_ready, context);

	if (watch)
		fcntl(fd, F_SETFL, flags);
	return watch;
}

int outlet_write(int fd, bool is_file, struct buffer *bytes)
{
	struct pollfd request = { .fd = fd, .events = POLLOUT };

	/* A pipe that is ready has room for PIPE_BUF, and maybe for no more. */
	while (bytes->size > 0 && (is_file || poll(&request, 1, 0) > 0)) {
		ssize_t n =
			write(fd, bytes->data, is_file ? bytes->size : MIN(bytes->size, PIPE_BUF));
		if (n < 0)
			return errno == EAGAIN ? 0 : -errno;
		buffer_consume(bytes, (size_t)n);
	}
	return 0;
}
