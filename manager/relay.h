/*
 * A WebSocket relayed byte for byte to a socket whose other end one of a session's processes has.
 * Neither side is read while the other is behind.
 */
#pragma once

#include "manager/websocket.h"

struct relay_options {
	/* While this much waits for the client, the socket is not read. */
	size_t queue_max;

	/* If not NULL, bytes either way count as use of it. The caller holds it. */
	struct session *used;

	/* Either way, an empty binary message ends one direction and leaves the other open. */
	bool half_close;

	/* How the WebSocket closes after the socket has. The caller keeps the reason alive. */
	enum lws_close_status end_status;
	const char *end_reason;
};

struct relay;

/*
 * Makes the socket, and gives its other end in *ret_fd, which the caller then owns. Nothing is read
 * from it before relay_start. Returns NULL if there is no descriptor to spare.
 */
struct relay *relay_new(struct websocket *websocket, const struct relay_options *options,
			int *ret_fd);
void relay_start(struct relay *relay);

/* These fit a struct websocket_service whose context is the relay. */
void relay_on_piece(void *context, const uint8_t *data, size_t size, bool binary, bool last);
void relay_on_drained(void *context);
void relay_free(void *context);
