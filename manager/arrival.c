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
	enum arrival_port port;
	struct ssl_st *tls;
	bool is_shaking_hands;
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
	tls_free(arrival->tls);
	close_fd(&arrival->fd);
	buffer_finish(&arrival->line);
}

static ssize_t receive(const struct arrival *arrival, void *data, size_t size, int flags)
{
	return arrival->tls ? tls_recv(arrival->tls, data, size, flags)
			    : recv(arrival->fd, data, size, flags);
}

static int begin_handshake(struct arrival *arrival)
{
	if (arrival->port != ARRIVAL_TLS || !(arrival->tls = tls_new(arrival->fd)))
		return -EPROTO;
	arrival->is_shaking_hands = true;
	return 0;
}

static int shake_hands(struct arrival *arrival)
{
	int awaited = tls_handshake(arrival->tls);
	if (awaited < 0)
		return awaited;

	arrival->is_shaking_hands = awaited != 0;
	watch_set(arrival->watch, awaited ?: WATCH_READ);
	return 0;
}

/* Returns 1 once the line is whole. What follows it stays unread. */
static int read_line(struct arrival *arrival)
{
	struct buffer *line = &arrival->line;
	uint8_t bytes[ARRIVAL_LINE_MAX];

	ssize_t n = receive(arrival, bytes, sizeof(bytes) - line->size, MSG_PEEK);
	if (n <= 0)
		return n < 0 && errno == EAGAIN ? 0 : -EPIPE;
	if (!arrival->tls && line->size == 0 && bytes[0] == TLS_FIRST_BYTE)
		return begin_handshake(arrival);

	const uint8_t *end = memchr(bytes, '\n', (size_t)n);
	size_t size = end ? (size_t)(end + 1 - bytes) : (size_t)n;
	if (receive(arrival, bytes, size, 0) != (ssize_t)size ||
	    buffer_append(line, bytes, size) < 0)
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

static void on_ready(void *context, int events)
{
	struct arrival *arrival = context;
	AUTO_BUFFER struct buffer encoded = { 0 };

	(void)events;
	int r = arrival->is_shaking_hands ? shake_hands(arrival) : read_line(arrival);
	if (r == 0)
		return;
	if (r > 0 && encode_query(&arrival->line, &encoded) == 0) {
		watch_free(take_ptr(&arrival->watch));
		stranger_remove(&arrival->stranger);
		arrival->on_line(take_fd(&arrival->fd), arrival->port, take_ptr(&arrival->tls),
				 &encoded);
	}
	arrival_free(arrival);
}

void arrival_start(int fd, enum arrival_port port, arrival_fn *on_line)
{
	struct arrival *arrival = must_alloc(sizeof(*arrival));

	LIST_INSERT_HEAD(&arrivals, arrival, link);
	stranger_add(&arrival->stranger, arrival_free, arrival);
	arrival->fd = fd;
	arrival->port = port;
	arrival->on_line = on_line;
	arrival->watch = watch_new(fd, WATCH_READ, on_ready, arrival);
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
