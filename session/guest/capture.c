#include "session/guest/capture.h"

#include <sys/ioctl.h>
#include <sys/param.h>

#include "common/limits.h"
#include "common/loop.h"
#include "common/own.h"
#include "session/guest/command.h"

#define READ_SIZE (64 * KIB)

/* For all captures together: if the guest ran out of memory, the session would end. */
#define HELD_MAX (256 * MIB)

struct capture {
	int fd;
	struct watch *watch; /* NULL after the end of the pipe. */
	struct buffer output;
	size_t max;
	bool truncated;
	bool released;
};

static size_t held_size;

static void keep(struct capture *capture, const uint8_t *data, size_t size)
{
	/* Nothing is kept after a gap, so the output is always a prefix of what was written. */
	if (capture->truncated || capture->released)
		return;

	size_t kept = MIN(size, MIN(capture->max - capture->output.size, HELD_MAX - held_size));
	if (buffer_append(&capture->output, data, kept) < 0)
		kept = 0;
	held_size += kept;
	capture->truncated = kept < size;
}

/* Returns how many bytes it read. At the end of the pipe it closes it. */
static size_t read_once(struct capture *capture, size_t max)
{
	static uint8_t chunk[READ_SIZE];

	ssize_t n = read(capture->fd, chunk, MIN(max, sizeof(chunk)));
	if (n > 0) {
		keep(capture, chunk, (size_t)n);
		return (size_t)n;
	}
	if (n == 0 || errno != EAGAIN) {
		watch_free(take_ptr(&capture->watch));
		close_fd(&capture->fd);
	}
	return 0;
}

static void on_readable(void *context, int events)
{
	struct capture *capture = context;

	(void)events;
	read_once(capture, READ_SIZE);
	if (capture->released && !capture->watch)
		free(capture);
}

/* Takes read_fd. Returns NULL if it cannot be watched. */
static struct capture *capture_from(int read_fd)
{
	AUTO_CLOSE int fd = read_fd;
	AUTO_FREE struct capture *capture = must_alloc(sizeof(*capture));

	capture->watch = watch_new(fd, WATCH_READ, on_readable, capture);
	if (!capture->watch)
		return NULL;
	capture->fd = take_fd(&fd);
	return take_ptr(&capture);
}

int capture_new(size_t max, struct capture **ret, int *ret_write_fd)
{
	AUTO_CLOSE int write_fd = -1;
	int read_fd;

	int r = command_pipe(&read_fd, &write_fd);
	if (r < 0)
		return r;

	struct capture *capture = capture_from(read_fd);
	if (!capture)
		return -ENOMEM;
	capture->max = max;
	*ret = capture;
	*ret_write_fd = take_fd(&write_fd);
	return 0;
}

void capture_discard(int read_fd)
{
	struct capture *capture = capture_from(read_fd);

	if (capture)
		capture->released = true;
}

/* Only what is in the pipe now: a process in the background may never stop writing. */
static void read_waiting(struct capture *capture)
{
	int waiting;

	if (!capture->watch || ioctl(capture->fd, FIONREAD, &waiting) < 0)
		return;
	for (size_t left = (size_t)waiting, n = 1; left > 0 && n > 0; left -= n)
		n = read_once(capture, left);
}

bool capture_release(struct capture *capture, struct buffer *ret_output)
{
	*ret_output = (struct buffer){ 0 };
	if (!capture)
		return false;

	read_waiting(capture);
	held_size -= capture->output.size;
	*ret_output = buffer_take(&capture->output);
	capture->released = true;

	bool truncated = capture->truncated;
	if (!capture->watch)
		free(capture);
	return truncated;
}
