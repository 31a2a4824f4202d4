/*
 * A CDP client's WebSocket, relayed to the page worker on a socket where each message ends with a
 * NUL. Messages pass in pieces and are never parsed, so their size costs the manager nothing.
 */
#include <string.h>
#include <sys/socket.h>

#include "common/duplex.h"
#include "common/own.h"
#include "manager/registry.h"
#include "manager/reply.h"
#include "manager/websocket.h"

/* While this much waits for the client, the socket is not read. */
#define QUEUE_MAX (256 * KIB)

/* For a NUL from the client. JSON allows it no more, and so the client gets its error. */
#define NUL_SUBSTITUTE '\x1a'

struct bridge {
	struct websocket *websocket;
	struct session *session;
	struct duplex *socket; /* NULL once it is done. */
	struct buffer unsent;  /* From the socket, and not yet cut into messages. */
};

static bool client_is_behind(const struct bridge *bridge)
{
	return websocket_queued_size(bridge->websocket) >= QUEUE_MAX;
}

static int send_next_piece(struct bridge *bridge)
{
	struct buffer *unsent = &bridge->unsent;
	const uint8_t *end = memchr(unsent->data, 0, unsent->size);
	size_t size = end ? (size_t)(end - unsent->data) : unsent->size;
	AUTO_BUFFER struct buffer piece = { 0 };

	if (reply_begin(&piece) < 0 || buffer_append(&piece, unsent->data, size) < 0)
		return -ENOMEM;
	websocket_send_piece(bridge->websocket, &piece, false, end != NULL);
	buffer_consume(unsent, end ? size + 1 : size);
	return 0;
}

static void update_flow(void *context)
{
	struct bridge *bridge = context;
	int r = 0;

	while (r == 0 && bridge->unsent.size > 0 && !client_is_behind(bridge))
		r = send_next_piece(bridge);

	if (bridge->socket)
		duplex_pause(bridge->socket, client_is_behind(bridge));
	websocket_pause(bridge->websocket, bridge->socket && duplex_is_behind(bridge->socket));
	if (r < 0 || (!bridge->socket && bridge->unsent.size == 0))
		websocket_close(bridge->websocket, LWS_CLOSE_STATUS_GOINGAWAY,
				"the browser has ended, or this client fell too far behind");
}

static void on_socket_data(void *context, const uint8_t *data, size_t size)
{
	struct bridge *bridge = context;

	if (size == 0 || buffer_append(&bridge->unsent, data, size) < 0)
		duplex_abort(bridge->socket);
	update_flow(bridge);
}

static void on_socket_done(void *context)
{
	struct bridge *bridge = context;

	duplex_free(take_ptr(&bridge->socket));
	update_flow(bridge);
}

/* One write for a short message and its end, so that the page worker wakes once. */
static void on_piece(void *context, const uint8_t *data, size_t size, bool binary, bool last)
{
	struct bridge *bridge = context;
	AUTO_BUFFER struct buffer piece = { 0 };

	(void)binary;
	use_touch(bridge->session);
	if (!bridge->socket || (size == 0 && !last))
		return;
	if (buffer_append(&piece, data, size) < 0 || buffer_terminate(&piece) < 0) {
		duplex_abort(bridge->socket);
		return;
	}
	for (uint8_t *at = piece.data; (at = rawmemchr(at, 0)) < piece.data + size;)
		*at = NUL_SUBSTITUTE;
	duplex_write(bridge->socket, piece.data, last ? size + 1 : size);
	update_flow(bridge);
}

static void bridge_free(void *context)
{
	AUTO_FREE struct bridge *bridge = context;

	bridge->session->cdp_client_count--;
	session_release(bridge->session);
	duplex_free(bridge->socket);
	buffer_finish(&bridge->unsent);
}

static void *bridge_open(struct websocket *websocket, const struct route *route)
{
	static const struct duplex_handler handler = { on_socket_data, update_flow,
						       on_socket_done };
	struct fault fault;
	int pair[2];

	struct session *session = registry_find(route->session_id, &fault);
	if (!session || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return NULL;

	AUTO_CLOSE int theirs = pair[1];
	const struct peer_request request = { .method = "cdp.attach", .fd = &theirs };
	struct bridge *bridge = must_alloc(sizeof(*bridge));

	bridge->websocket = websocket;
	bridge->session = session_hold(session);
	bridge->socket = duplex_new(pair[0], &handler, bridge);
	session->cdp_client_count++;
	if (!bridge->socket || session_ask(session, WORKER_PAGE, &request, &fault) < 0) {
		bridge_free(bridge);
		return NULL;
	}
	return bridge;
}

const struct websocket_service websocket_cdp = {
	.open = bridge_open,
	.on_piece = on_piece,
	.on_drained = update_flow,
	.close = bridge_free,
};
