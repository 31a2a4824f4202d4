#include "manager/arrival.h"

#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "common/loop.h"
#include "common/own.h"
#include "manager/stranger.h"

struct arrival {
	LIST_ENTRY(arrival) link;
	struct stranger stranger;
	int fd;
	struct watch *watch;
	struct timer *deadline;
	struct buffer line;
	arrival_fn *on_line;
};

static LIST_HEAD(, arrival) arrivals;

static void arrival_free(void *context)
{
	AUTO_FREE struct arrival *arrival = context;

	LIST_REMOVE(arrival, link);
	stranger_remove(&arrival->stranger);
	watch_free(arrival->watch);
	timer_free(arrival->deadline);
	close_fd(&arrival->fd);
	buffer_finish(&arrival->line);
}

/* Returns 1 once the line is whole. What follows it stays in the socket. */
static int read_line(int fd, struct buffer *line)
{
	uint8_t bytes[ARRIVAL_LINE_MAX];

	ssize_t n = recv(fd, bytes, sizeof(bytes) - line->size, MSG_PEEK);
	if (n <= 0)
		return n < 0 && errno == EAGAIN ? 0 : -EPIPE;

	const uint8_t *end = memchr(bytes, '\n', (size_t)n);
	size_t size = end ? (size_t)(end + 1 - bytes) : (size_t)n;
	if (recv(fd, bytes, size, 0) != (ssize_t)size || buffer_append(line, bytes, size) < 0)
		return -EIO;
	return end ? 1 : line->size < sizeof(bytes) ? 0 : -EMSGSIZE;
}

static int encode_query(const struct buffer *line, struct buffer *out)
{
	bool in_query = false;
	int r = 0;

	for (size_t i = 0; r == 0 && i < line->size; i++) {
		uint8_t c = line->data[i];

		in_query |= c == '?';
		r = in_query && (c == '%' || c == ';') ? buffer_printf(out, "%%%02X", c)
						       : buffer_append(out, &c, 1);
	}
	return r;
}

static void on_readable(void *context, int events)
{
	struct arrival *arrival = context;
	AUTO_BUFFER struct buffer encoded = { 0 };

	(void)events;
	int r = read_line(arrival->fd, &arrival->line);
	if (r == 0)
		return;
	if (r > 0 && encode_query(&arrival->line, &encoded) == 0) {
		watch_free(take_ptr(&arrival->watch));
		stranger_remove(&arrival->stranger);
		arrival->on_line(take_fd(&arrival->fd), &encoded);
	}
	arrival_free(arrival);
}

void arrival_start(int fd, arrival_fn *on_line)
{
	struct arrival *arrival = must_alloc(sizeof(*arrival));

	LIST_INSERT_HEAD(&arrivals, arrival, link);
	stranger_add(&arrival->stranger, arrival_free, arrival);
	arrival->fd = fd;
	arrival->on_line = on_line;
	arrival->watch = watch_new(fd, WATCH_READ, on_readable, arrival);
	arrival->deadline = timer_new(arrival_free, arrival);
	timer_start(arrival->deadline, ARRIVAL_TIMEOUT_S * UINT64_C(1000));
}

void arrival_close_all(void)
{
	for (struct arrival *next, *arrival = LIST_FIRST(&arrivals); arrival; arrival = next) {
		next = LIST_NEXT(arrival, link);
		arrival_free(arrival);
	}
}
