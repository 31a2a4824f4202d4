#include "common/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "common/own.h"

/* O_NONBLOCK on fd itself would reach the shell or the supervisor, so it is opened anew. */
void sink_prepare(int fd)
{
	AUTO_FREE char *path = must_format("/proc/self/fd/%d", fd);
	struct stat status;

	if (fstat(fd, &status) < 0 || !(S_ISFIFO(status.st_mode) || isatty(fd)))
		return;
	if (S_ISFIFO(status.st_mode) && fcntl(fd, F_GETPIPE_SZ) < SINK_PIPE_SIZE)
		fcntl(fd, F_SETPIPE_SZ, SINK_PIPE_SIZE);

	AUTO_CLOSE int private_fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (private_fd >= 0)
		dup2(private_fd, fd);
}

/* For another user's pipe or terminal, which cannot be opened anew. */
static bool has_room(int fd)
{
	struct pollfd sink = { .fd = fd, .events = POLLOUT };

	return (fcntl(fd, F_GETFL) & O_NONBLOCK) || poll(&sink, 1, 0) != 0;
}

int sink_write(int fd, const void *line, size_t size)
{
	ssize_t n = send(fd, line, size, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (n < 0 && errno == ENOTSOCK) {
		if (!has_room(fd))
			return -EAGAIN;
		n = TEMP_FAILURE_RETRY(write(fd, line, size));
	}
	return n < 0 ? -errno : (size_t)n < size ? -EAGAIN : 0;
}
