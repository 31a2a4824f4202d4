#include "session/guest/tunnel.h"

#include "common/duplex.h"
#include "common/field.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/tcp.h"

/* More than the manager allows, since one that it has closed may still have bytes to deliver. */
#define TUNNELS_MAX (2 * PORT_CONNECTIONS_MAX)

struct end {
	struct tunnel *tunnel;
	struct duplex *duplex; /* NULL once it is done. */
	struct end *other;
};

struct tunnel {
	struct end ends[2];
};

static size_t tunnel_count;

static void on_data(void *context, const uint8_t *data, size_t size)
{
	const struct end *end = context;

	duplex_write(end->other->duplex, data, size);
	duplex_pause(end->duplex, duplex_is_behind(end->other->duplex));
}

static void on_drained(void *context)
{
	const struct end *end = context;

	if (end->other->duplex)
		duplex_pause(end->other->duplex, false);
}

static void on_done(void *context)
{
	struct end *end = context;

	duplex_free(take_ptr(&end->duplex));
	if (end->other->duplex) {
		duplex_close(end->other->duplex);
		return;
	}
	free(end->tunnel);
	tunnel_count--;
}

static void open_end(struct tunnel *tunnel, size_t index, int fd)
{
	static const struct duplex_handler handler = { on_data, on_drained, on_done };
	struct end *end = &tunnel->ends[index];

	*end = (struct end){ tunnel, duplex_new(fd, &handler, end), &tunnel->ends[1 - index] };
}

void tunnel_start(struct peer_call *call, int fd)
{
	if (tunnel_count == TUNNELS_MAX) {
		close_fd(&fd);
		peer_fail(call, FAULT_CAPACITY, "Too many connections are open.");
		return;
	}

	struct tunnel *tunnel = must_alloc(sizeof(*tunnel));
	open_end(tunnel, 0, take_fd(&call->fd));
	open_end(tunnel, 1, fd);
	if (!tunnel->ends[0].duplex || !tunnel->ends[1].duplex) {
		duplex_free(tunnel->ends[0].duplex);
		duplex_free(tunnel->ends[1].duplex);
		free(tunnel);
		peer_fail(call, FAULT_INTERNAL, "Cannot watch the connection.");
		return;
	}
	tunnel_count++;
	peer_reply(call, NULL);
}

static void on_dialled(void *call, int fd)
{
	struct fault fault;

	if (fd >= 0) {
		tunnel_start(call, fd);
		return;
	}
	fault_errno(&fault, fd, "Cannot connect");
	if (fd == -ECONNREFUSED || fd == -ETIMEDOUT)
		fault.kind = fd == -ETIMEDOUT ? FAULT_TIMEOUT : FAULT_NOT_FOUND;
	peer_fail_with(call, &fault);
}

void tunnel_on_connect(struct peer_call *call, void *context)
{
	const struct tcp_target target =
		tcp_target_loopback((uint16_t)field_integer(call->params, "port"));

	(void)context;
	tcp_dial(&target, on_dialled, call);
}
