#include "manager/relay.h"

#include <sys/socket.h>

#include "common/duplex.h"
#include "common/own.h"
#include "manager/reply.h"
#include "manager/use.h"

struct relay {
	struct websocket *websocket;
	struct relay_options options;
	struct duplex *socket; /* NULL once it is done. */
	bool started;
	bool in_message; /* Bytes of the client's present message have come. */
};

static void update_flow(void *context)
{
	const struct relay *relay = context;
	bool client_is_behind = websocket_queued_size(relay->websocket) >= relay->options.queue_max;

	if (relay->socket)
		duplex_pause(relay->socket, !relay->started || client_is_behind);
	websocket_pause(relay->websocket, relay->socket && duplex_is_behind(relay->socket));
}

static void on_socket_done(void *context)
{
	struct relay *relay = context;

	duplex_free(take_ptr(&relay->socket));
	update_flow(relay);
	websocket_finish(relay->websocket, relay->options.end_status, relay->options.end_reason);
}

static void on_socket_data(void *context, const uint8_t *data, size_t size)
{
	struct relay *relay = context;
	AUTO_BUFFER struct buffer message = { 0 };

	if (relay->options.used)
		use_touch(relay->options.used);
	if ((size == 0 && !relay->options.half_close) || reply_begin(&message) < 0 ||
	    buffer_append(&message, data, size) < 0)
		duplex_close(relay->socket);
	else
		websocket_send(relay->websocket, &message, true);
	update_flow(relay);
}

void relay_on_piece(void *context, const uint8_t *data, size_t size, bool binary, bool last)
{
	struct relay *relay = context;
	bool is_empty_message = size == 0 && last && !relay->in_message;

	if (relay->options.used)
		use_touch(relay->options.used);
	relay->in_message = !last && (relay->in_message || size > 0);
	if (relay->socket &&
	    (size > 0 || (is_empty_message && binary && relay->options.half_close)))
		duplex_write(relay->socket, data, size);
	update_flow(relay);
}

void relay_on_drained(void *context)
{
	update_flow(context);
}

void relay_start(struct relay *relay)
{
	relay->started = true;
	update_flow(relay);
}

struct relay *relay_new(struct websocket *websocket, const struct relay_options *options,
			int *ret_fd)
{
	static const struct duplex_handler handler = { on_socket_data, update_flow,
						       on_socket_done };
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return NULL;

	AUTO_CLOSE int theirs = pair[1];
	AUTO_FREE struct relay *relay = must_alloc(sizeof(*relay));

	relay->websocket = websocket;
	relay->options = *options;
	relay->socket = duplex_new(pair[0], &handler, relay);
	if (!relay->socket)
		return NULL;
	update_flow(relay);
	*ret_fd = take_fd(&theirs);
	return take_ptr(&relay);
}

void relay_free(void *context)
{
	AUTO_FREE struct relay *relay = context;

	if (relay)
		duplex_free(relay->socket);
}
