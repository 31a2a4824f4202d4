/* JSON-RPC over a WebSocket. */
#include "manager/client.h"
#include "manager/websocket.h"

static void on_answer(void *websocket, struct buffer *message, bool binary, bool at_capacity)
{
	(void)at_capacity;
	if (message)
		websocket_send(websocket, message, binary);
}

static void on_pause(void *websocket, bool paused)
{
	websocket_pause(websocket, paused);
}

static size_t unread_size(void *websocket)
{
	return websocket_queued_size(websocket);
}

static void *rpc_open(struct websocket *websocket, const struct route *route)
{
	static const struct client_transport transport = { on_answer, on_pause, unread_size };

	return client_new(route, &transport, websocket);
}

static void on_piece(void *client, const uint8_t *data, size_t size, bool binary, bool last)
{
	client_receive(client, data, size);
	if (last)
		client_end_message(client, binary);
}

static void on_drained(void *client)
{
	client_drained(client);
}

static void rpc_close(void *client)
{
	client_close(client);
}

const struct websocket_service websocket_rpc = {
	.open = rpc_open,
	.on_piece = on_piece,
	.on_drained = on_drained,
	.close = rpc_close,
};
