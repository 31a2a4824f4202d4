/* One caller of the API, over a WebSocket or a POST. It starts its calls in the order they came. */
#pragma once

#include <sys/queue.h>

#include "common/buffer.h"
#include "manager/access.h"

#define CLIENT_CALLS_MAX 256

/* Of a message past MESSAGE_MAX, only this much is kept. */
#define CLIENT_OVERSIZED_KEPT (4 * KIB)

struct client_transport {
	/* Takes message, which has REPLY_HEADROOM. It is NULL when a notification has ended. */
	void (*send)(void *context, struct buffer *message, bool binary, bool at_capacity);

	/* Optional: stop reading, or go on. */
	void (*pause)(void *context, bool paused);
};

struct client {
	struct grant grant;
	char *session_id; /* The one that the route names, or NULL. */
	char *base_url;	  /* How it reaches this manager. */

	const struct client_transport *transport; /* NULL once the connection has gone. */
	void *context;
	unsigned int references;

	struct buffer partial;
	bool oversized;

	STAILQ_HEAD(, incoming) inbox;
	bool decoding;
	size_t call_count;
};

struct route;

struct client *client_new(const struct route *route, const struct client_transport *transport,
			  void *context);

/* The connection has gone. Calls that have started run to their end, and are not answered. */
void client_close(struct client *client);

/* A message comes in any number of pieces, and then its end. */
void client_receive(struct client *client, const void *data, size_t size);
void client_end_message(struct client *client, bool binary);

/* For calls, each of which holds its client. */
struct client *client_hold(struct client *client);
void client_release(struct client *client);
