/*
 * WebSockets to the manager, on the loop of common/loop.h. A handler is called only from the loop
 * itself, never from inside one of these functions, and may call any of them, connection_free too.
 * Once there has been a connection, loop_run returns only through loop_stop.
 */
#pragma once

#include <stdbool.h>

#include "clients/cli/endpoint.h"
#include "common/buffer.h"

/* How many may be open at once. One more fails to connect. */
#define CONNECTIONS_MAX 512

struct connection;

struct connection_end {
	/* It was open, and the manager closed it with the status 1000. */
	bool is_normal;

	/* Why it ended, as a sentence. It quotes the manager's reason, if there was one. */
	struct fault fault;
};

struct connection_handler {
	/* May take the contents of message. */
	void (*on_message)(void *context, struct buffer *message, bool binary);

	/* Optional: all that was sent has been handed to the socket. */
	void (*on_drained)(void *context);

	/* The last call: it follows every message, or the failure to connect. Free it then. */
	void (*on_closed)(void *context, const struct connection_end *end);
};

/* route follows the URL's prefix: "/v1/rpc". The caller keeps endpoint and handler alive. */
struct connection *connection_new(const struct endpoint *endpoint, const char *route,
				  const struct connection_handler *handler, void *context);

/* Drops whatever is still queued. No call of the handler follows. */
void connection_free(struct connection *connection);

/* Takes message and queues it, even while connecting. The caller bounds the queue. */
void connection_send(struct connection *connection, struct buffer *message, bool binary);
size_t connection_queued_size(const struct connection *connection);

/* While it is paused neither a message nor the end arrives, and the manager sees a slow reader. */
void connection_pause(struct connection *connection, bool paused);
