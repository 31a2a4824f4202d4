#include "proxy/side.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "common/limits.h"
#include "common/own.h"

#define READ_MAX (32 * KIB)

static void on_event(void *context, int events)
{
	struct side *side = context;

	if (events & WATCH_READ)
		side->readable = true;
	side->on_ready(side->context);
}

int side_open(struct side *side, int fd, loop_fn *on_ready, void *context)
{
	/* The sender has already chosen when to send. Holding bytes back again only adds delay. */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));

	side->fd = fd;
	side->on_ready = on_ready;
	side->context = context;
	side->watch = watch_new(fd, 0, on_event, side);
	return side->watch ? 0 : -ENOMEM;
}

void side_close(struct side *side, bool reset)
{
	static const struct linger at_once = { .l_onoff = 1 };

	if (reset && side->fd >= 0)
		setsockopt(side->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
	watch_free(side->watch);
	close_fd(&side->fd);
	buffer_finish(&side->input);
	buffer_finish(&side->output);
	tls_free(side->tls);
	*side = (struct side){ .fd = -1 };
}

static int wait_for(struct side *side, int event)
{
	side->wants |= event;
	return 0;
}

static int after_failed_write(struct side *side)
{
	if (errno == ECONNRESET)
		side->reset = true;
	return errno == EAGAIN || errno == EINTR ? wait_for(side, WATCH_WRITE) : -errno;
}

static int send_all(struct side *side, struct buffer *bytes)
{
	while (bytes->size > 0) {
		ssize_t size = send(side->fd, bytes->data, bytes->size, MSG_NOSIGNAL);
		if (size < 0)
			return after_failed_write(side);
		side->bytes_written += (size_t)size;
		buffer_consume(bytes, (size_t)size);
	}
	buffer_finish(bytes);
	return 1;
}

/* The socket is shut only after the last record. Repeating that does no harm. */
static int send_records(struct side *side)
{
	int r = send_all(side, tls_outgoing(side->tls));

	if (r > 0 && side->shut)
		shutdown(side->fd, SHUT_WR);
	return r;
}

static void receive_records(struct side *side, const void *data, size_t size)
{
	int r = tls_receive(side->tls, data, size, &side->input);

	if (r != 0)
		side->ended = true;
	if (r < 0)
		side->broken = true;

	/* If the answer cannot be sent, the next read or flush tells. */
	(void)send_records(side);
}

void side_start_tls(struct side *side, struct tls *tls)
{
	AUTO_BUFFER struct buffer first = buffer_take(&side->input);

	side->tls = tls;
	receive_records(side, first.data, first.size);
}

/* size is what a read has just returned. */
static int after_read(struct side *side, ssize_t size)
{
	side->readable = false;
	if (size < 0 && (errno == EAGAIN || errno == EINTR))
		return wait_for(side, WATCH_READ);

	side->ended = size <= 0;
	side->broken = size < 0 || (size == 0 && side->reset);
	if (size > 0)
		side->bytes_read += (size_t)size;
	return 1;
}

int side_read(struct side *side)
{
	/* Read here first, so that a connection holds memory only for the bytes that came. */
	static uint8_t scratch[READ_MAX];

	if (side->input.size == 0)
		buffer_finish(&side->input);
	if (side->tls)
		(void)send_records(side);
	if (!side->readable)
		return wait_for(side, WATCH_READ);

	ssize_t size = recv(side->fd, scratch, sizeof(scratch), 0);
	if (size > 0 && side->tls) {
		after_read(side, size);
		receive_records(side, scratch, (size_t)size);
		return 1;
	}
	if (size > 0 && buffer_append(&side->input, scratch, (size_t)size) < 0)
		size = -1;
	return after_read(side, size);
}

int side_read_to_pipe(struct side *side, int pipe_fd, size_t max, size_t *held)
{
	if (!side->readable)
		return wait_for(side, WATCH_READ);

	ssize_t size = splice(side->fd, NULL, pipe_fd, NULL, max, SPLICE_F_NONBLOCK);

	/* splice stops for good at TCP's urgent mark, and only an ordinary read gets past it. */
	if (size == 0 || (size < 0 && errno == EAGAIN))
		return side_read(side);
	if (size > 0)
		*held += (size_t)size;
	return after_read(side, size);
}

static int flush_tls(struct side *side)
{
	if (!tls_is_established(side->tls) && !side->ended && side_read(side) == 0)
		return 0;
	if (!tls_is_established(side->tls))
		return side->ended ? -EPROTO : side_read(side);
	if (side->output.size > 0 && tls_send(side->tls, &side->output) < 0)
		return -EPROTO;
	buffer_finish(&side->output);
	return send_records(side);
}

int side_flush(struct side *side)
{
	return side->tls ? flush_tls(side) : send_all(side, &side->output);
}

int side_flush_pipe(struct side *side, int pipe_fd, size_t *held)
{
	while (*held > 0) {
		ssize_t size = splice(pipe_fd, NULL, side->fd, NULL, *held, SPLICE_F_NONBLOCK);
		if (size < 0)
			return after_failed_write(side);
		side->bytes_written += (size_t)size;
		*held -= (size_t)size;
	}
	return 1;
}

void side_shut(struct side *side)
{
	if (side->shut)
		return;
	side->shut = true;
	if (!side->tls) {
		shutdown(side->fd, SHUT_WR);
		return;
	}
	tls_say_farewell(side->tls);
	(void)send_records(side);
}

void side_wait(struct side *side)
{
	if (side->watch)
		watch_set(side->watch, side->wants);
}
