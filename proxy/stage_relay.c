/*
 * Bytes go from one socket to the other through a pipe, and are never copied into this process. A
 * direction holds a pipe only while bytes wait in it, so an idle connection costs two descriptors.
 */
#include <fcntl.h>

#include "common/limits.h"
#include "common/own.h"
#include "proxy/stages.h"

#define PIPE_SIZE (256 * KIB)

struct pipe {
	int fds[2];
	size_t held;
};

struct direction {
	struct side *from;
	struct side *to;
	struct pipe *pipe;
	bool done;
};

struct relay {
	struct direction up;
	struct direction down;
};

/* Nearly always, what is read can be sent at once, and this one pipe serves every connection. */
static struct pipe *spare_pipe;

static struct pipe *pipe_borrow(void)
{
	if (spare_pipe)
		return take_ptr(&spare_pipe);

	AUTO_FREE struct pipe *pipe = must_alloc(sizeof(*pipe));
	if (pipe2(pipe->fds, O_CLOEXEC | O_NONBLOCK) < 0)
		return NULL;

	/* Refused once the user's pipes hold too much. A smaller one is only slower. */
	fcntl(pipe->fds[0], F_SETPIPE_SZ, (int)PIPE_SIZE);
	return take_ptr(&pipe);
}

static void pipe_return(struct pipe *pipe)
{
	if (!pipe)
		return;
	if (pipe->held == 0 && !spare_pipe) {
		spare_pipe = pipe;
		return;
	}
	close_fd(&pipe->fds[0]);
	close_fd(&pipe->fds[1]);
	free(pipe);
}

/* Returns as side_flush does. */
static int deliver(struct direction *direction)
{
	struct pipe *pipe = direction->pipe;

	int r = side_flush(direction->to);
	if (r > 0 && pipe)
		r = side_flush_pipe(direction->to, pipe->fds[0], &pipe->held);
	if (r != 0)
		pipe_return(take_ptr(&direction->pipe));
	return r;
}

static int fetch(struct direction *direction)
{
	/* No pipe just to wait: the other direction may hold the spare, and a new one is costly. */
	if (direction->from->tls || !direction->from->readable)
		return side_read(direction->from);

	struct pipe *pipe = pipe_borrow();
	if (!pipe)
		return -EMFILE;

	int r = side_read_to_pipe(direction->from, pipe->fds[1], PIPE_SIZE, &pipe->held);
	if (pipe->held > 0)
		direction->pipe = pipe;
	else
		pipe_return(pipe);
	return r;
}

static int pump(struct direction *direction)
{
	if (direction->done)
		return STAGE_WAIT;

	int r = deliver(direction);
	if (r == 0)
		return STAGE_WAIT;
	if (r > 0 && !direction->from->ended)
		return fetch(direction);
	if (direction->from->broken)
		return -ECONNRESET;

	/* The other direction goes on: an end that has stopped reading may still have answered. */
	side_shut(direction->to);
	direction->done = true;
	return STAGE_WAIT;
}

static int pass_on_input(struct direction *direction)
{
	if (direction->from->input.size == 0)
		return 0;

	AUTO_BUFFER struct buffer input = buffer_take(&direction->from->input);
	return buffer_append(&direction->to->output, input.data, input.size);
}

static int advance(struct connection *connection)
{
	struct relay *relay = connection->state;

	if (connection->server.fd < 0)
		return connection_dial(connection);

	/* Each read by itself: with the protocol unknown, bytes held back might be waited for. */
	if (connection->scrub.texts &&
	    scrub_in_place(&connection->scrub, &connection->server.input) < 0)
		return -ENOMEM;
	if (pass_on_input(&relay->up) < 0 || pass_on_input(&relay->down) < 0)
		return -ENOMEM;

	int r = pump(&relay->up);
	if (r == STAGE_WAIT)
		r = pump(&relay->down);
	return relay->up.done && relay->down.done ? STAGE_DONE : r;
}

static void init(struct connection *connection)
{
	struct relay *relay = connection->state;

	relay->up = (struct direction){ .from = &connection->client, .to = &connection->server };
	relay->down = (struct direction){ .from = &connection->server, .to = &connection->client };
}

static void finish(struct connection *connection)
{
	struct relay *relay = connection->state;

	pipe_return(relay->up.pipe);
	pipe_return(relay->down.pipe);
}

const struct stage stage_relay = {
	.state_size = sizeof(struct relay),
	.init = init,
	.advance = advance,
	.finish = finish,
};
