#include "common/duplex.h"

#include <sys/socket.h>

#include "common/buffer.h"
#include "common/limits.h"
#include "common/own.h"

#define READ_SIZE (256 * KIB)
#define CAPACITY_KEPT MIB

struct duplex {
	int fd;
	struct watch *watch;
	struct timer *ending;
	const struct duplex_handler *handler;
	void *context;

	bool paused;
	bool input_ended;

	struct buffer output;
	bool output_ending; /* Nothing more will be added. */
	bool output_ended;
};

bool duplex_is_behind(const struct duplex *duplex)
{
	return duplex->output.size > 0;
}

size_t duplex_unsent_size(const struct duplex *duplex)
{
	return duplex->output.size;
}

static bool is_done(const struct duplex *duplex)
{
	return duplex->input_ended && duplex->output_ended;
}

static void update_watch(struct duplex *duplex)
{
	int events = duplex_is_behind(duplex) ? WATCH_WRITE : 0;

	/* So that on_done comes from the loop, whichever call ended the second direction. */
	if (is_done(duplex))
		timer_start(duplex->ending, 0);

	if (duplex->input_ended)
		events |= WATCH_HANGUP;
	else if (!duplex->paused)
		events |= WATCH_READ;
	watch_set(duplex->watch, events);
}

static void end_output(struct duplex *duplex)
{
	shutdown(duplex->fd, SHUT_WR);
	buffer_finish(&duplex->output);
	duplex->output_ending = true;
	duplex->output_ended = true;
}

/* Returns how much is dealt with, which after an error is all of it. */
static size_t send_some(struct duplex *duplex, const void *data, size_t size)
{
	ssize_t n = send(duplex->fd, data, size, MSG_NOSIGNAL);

	if (n >= 0 || errno == EAGAIN || errno == EINTR)
		return n < 0 ? 0 : (size_t)n;
	duplex->output_ending = true;
	return size;
}

static void settle_output(struct duplex *duplex)
{
	if (duplex->output_ending && !duplex->output_ended && !duplex_is_behind(duplex))
		end_output(duplex);
}

void duplex_write(struct duplex *duplex, const void *data, size_t size)
{
	if (duplex->output_ending)
		return;
	if (size == 0) {
		duplex->output_ending = true;
	} else {
		size_t sent = duplex_is_behind(duplex) ? 0 : send_some(duplex, data, size);

		if (sent < size &&
		    buffer_append(&duplex->output, (const uint8_t *)data + sent, size - sent) < 0)
			duplex->output_ending = true;
	}
	settle_output(duplex);
	update_watch(duplex);
}

static void flush(struct duplex *duplex)
{
	buffer_consume(&duplex->output,
		       send_some(duplex, duplex->output.data, duplex->output.size));
	settle_output(duplex);
	if (duplex_is_behind(duplex))
		return;
	if (duplex->output.capacity > CAPACITY_KEPT)
		buffer_finish(&duplex->output);
	duplex->handler->on_drained(duplex->context);
}

static void receive(struct duplex *duplex)
{
	static uint8_t bytes[READ_SIZE];

	ssize_t n = recv(duplex->fd, bytes, sizeof(bytes), 0);
	if (n < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	duplex->input_ended = n <= 0;
	duplex->handler->on_data(duplex->context, bytes, n > 0 ? (size_t)n : 0);
}

static void on_ready(void *context, int events)
{
	struct duplex *duplex = context;

	if ((events & WATCH_WRITE) && duplex_is_behind(duplex))
		flush(duplex);
	if ((events & WATCH_READ) && !duplex->input_ended && !duplex->paused)
		receive(duplex);
	if (events & WATCH_HANGUP)
		end_output(duplex);
	update_watch(duplex);
}

void duplex_pause(struct duplex *duplex, bool paused)
{
	duplex->paused = paused;
	update_watch(duplex);
}

void duplex_close(struct duplex *duplex)
{
	duplex->input_ended = true;
	duplex->output_ending = true;
	settle_output(duplex);
	update_watch(duplex);
}

void duplex_abort(struct duplex *duplex)
{
	buffer_finish(&duplex->output);
	duplex_close(duplex);
}

struct duplex *duplex_new(int fd, const struct duplex_handler *handler, void *context)
{
	struct duplex *duplex = must_alloc(sizeof(*duplex));

	*duplex = (struct duplex){ .fd = fd, .handler = handler, .context = context };
	duplex->ending = timer_new(handler->on_done, context);
	duplex->watch = watch_new(fd, WATCH_READ, on_ready, duplex);
	if (!duplex->watch) {
		duplex_free(duplex);
		return NULL;
	}
	return duplex;
}

void duplex_free(struct duplex *duplex)
{
	if (!duplex)
		return;
	watch_free(duplex->watch);
	timer_free(duplex->ending);
	close_fd(&duplex->fd);
	buffer_finish(&duplex->output);
	free(duplex);
}
