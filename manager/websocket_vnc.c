/* A viewer's WebSocket, relayed byte for byte to the session's display, which speaks RFB. */
#include <sys/socket.h>

#include "common/own.h"
#include "common/unix.h"
#include "manager/registry.h"
#include "manager/reply.h"
#include "manager/server.h"
#include "manager/websocket.h"

/* While this much waits for the viewer, the display is not read, and sees that it is slow. */
#define VIEWER_QUEUE_MAX MIB

struct relay {
	struct websocket *websocket;
	int fd;
	struct watch *watch;
	struct buffer to_display;
};

static void update_flow(struct relay *relay)
{
	bool reads = websocket_queued_size(relay->websocket) < VIEWER_QUEUE_MAX;
	bool writes = relay->to_display.size > 0;

	if (!relay->watch)
		return;
	watch_set(relay->watch, (reads ? WATCH_READ : 0) | (writes ? WATCH_WRITE : 0));
	websocket_pause(relay->websocket, writes);
}

static void hang_up(struct relay *relay)
{
	watch_free(take_ptr(&relay->watch));
	websocket_pause(relay->websocket, false);
	websocket_close(relay->websocket, LWS_CLOSE_STATUS_GOINGAWAY, "the display hung up");
}

static int write_to_display(struct relay *relay)
{
	struct iovec part = { relay->to_display.data, relay->to_display.size };

	ssize_t n = unix_send(relay->fd, &part, 1, -1);
	if (n < 0)
		return n == -EAGAIN ? 0 : (int)n;
	buffer_consume(&relay->to_display, (size_t)n);
	return 0;
}

static int read_from_display(struct relay *relay)
{
	static uint8_t bytes[SERVER_PIECE_SIZE];
	AUTO_BUFFER struct buffer message = { 0 };

	ssize_t n = unix_receive(relay->fd, bytes, sizeof(bytes), NULL);
	if (n <= 0)
		return n == -EAGAIN ? 0 : -EPIPE;
	if (reply_begin(&message) < 0 || buffer_append(&message, bytes, (size_t)n) < 0)
		return -ENOMEM;
	websocket_send(relay->websocket, &message, true);
	return 0;
}

static void on_display_ready(void *context, int events)
{
	struct relay *relay = context;

	if (((events & WATCH_READ) && read_from_display(relay) < 0) ||
	    ((events & WATCH_WRITE) && write_to_display(relay) < 0))
		hang_up(relay);
	update_flow(relay);
}

static void on_piece(void *context, const uint8_t *data, size_t size, bool binary, bool last)
{
	struct relay *relay = context;

	(void)binary;
	(void)last;
	if (buffer_append(&relay->to_display, data, size) < 0 || write_to_display(relay) < 0)
		hang_up(relay);
	update_flow(relay);
}

static void on_drained(void *relay)
{
	update_flow(relay);
}

/* A display that refuses the viewer closes the socket, which is all that the relay needs to know.
 */
static int attach_viewer(const struct route *route)
{
	struct fault fault;
	struct session *session = registry_find(route->session_id, &fault);
	int pair[2];

	if (!session || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;

	AUTO_CLOSE int ours = pair[0];
	AUTO_CLOSE int theirs = pair[1];
	const struct peer_request request = {
		.method = "vnc.attach",
		.params = json_pack("{sb}", "view_only", true),
		.fd = &theirs,
	};
	return session_ask(session, WORKER_DISPLAY, &request, &fault) < 0 ? -1 : take_fd(&ours);
}

static void relay_close(void *context)
{
	AUTO_FREE struct relay *relay = context;

	watch_free(relay->watch);
	close_fd(&relay->fd);
	buffer_finish(&relay->to_display);
}

static void *relay_open(struct websocket *websocket, const struct route *route)
{
	struct relay *relay = must_alloc(sizeof(*relay));

	relay->websocket = websocket;
	relay->fd = attach_viewer(route);
	if (relay->fd >= 0)
		relay->watch = watch_new(relay->fd, WATCH_READ, on_display_ready, relay);
	if (!relay->watch) {
		relay_close(relay);
		return NULL;
	}
	return relay;
}

const struct websocket_service websocket_vnc = {
	.open = relay_open,
	.on_piece = on_piece,
	.on_drained = on_drained,
	.close = relay_close,
};
