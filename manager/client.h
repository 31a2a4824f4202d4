/* One caller of the API, over a WebSocket or a POST. It starts its calls in the order they came. */
#pragma once

#include <sys/queue.h>

#include "common/buffer.h"
#include "common/loop.h"
#include "manager/budget.h"
#include "manager/reply.h"

#define CLIENT_CALLS_MAX 256

/* Watch URLs get passed around, so what their tickets may send is small. */
#define CLIENT_WATCHER_MESSAGE_MAX MIB

/* Of a message that is refused, only this much is kept. */
#define CLIENT_REFUSED_KEPT (4 * KIB)

/* From when a message has grown past that, to its end. */
#define CLIENT_MESSAGE_TIMEOUT_S 120

/* With more than this unread, a client is behind. */
#define CLIENT_UNREAD_MAX (256 * KIB)

enum client_refusal {
	REFUSAL_NONE,
	REFUSAL_TOO_LARGE,
	REFUSAL_NO_MEMORY,
	REFUSAL_TOO_SLOW,
};

struct client_transport {
	/* Takes message, which has REPLY_HEADROOM. It is NULL when a notification has ended. */
	void (*send)(void *context, struct buffer *message, bool binary, bool at_capacity);

	/* Optional: stop reading, or go on. */
	void (*pause)(void *context, bool paused);

	/* The bytes that wait to be sent. Only a transport that has it carries notifications. */
	size_t (*unread_size)(void *context);
};

/*
 * Whatever sends notifications to a client, or has to know when it goes. A callback may remove its
 * own stream, and no other.
 */
struct client_stream {
	loop_fn *on_drained; /* Optional: the client has read all that it was sent. */
	loop_fn *on_close;   /* Must remove the stream. */
	void *context;

	LIST_ENTRY(client_stream) link;
};

struct client {
	struct grant grant;
	char *session_id; /* The one that the route names, or NULL. */
	char *base_url;	  /* How it reaches this manager. */

	const struct client_transport *transport; /* NULL once the connection has gone. */
	void *context;
	unsigned int references;

	struct buffer partial;
	struct charge partial_memory;
	struct timer *partial_deadline;
	enum client_refusal refusal; /* Of the message that is coming. */

	STAILQ_HEAD(, incoming) inbox;
	bool decoding;
	size_t call_count;
	bool reads_large_file; /* See contents.c. */

	LIST_HEAD(, client_stream) streams;
};

struct route;

struct client *client_new(const struct route *route, const struct client_transport *transport,
			  void *context);

/* The connection has gone. Calls that have started run to their end, and are not answered. */
void client_close(struct client *client);

/* A message comes in any number of pieces, and then its end. */
void client_receive(struct client *client, const void *data, size_t size);
void client_end_message(struct client *client, bool binary);

/* The transport has sent all that it was given. */
void client_drained(struct client *client);

/* Sets unsupported, naming the method, if the client came by POST. */
int client_check_notifiable(const struct client *client, const char *method, struct fault *fault);

/* Borrows stream. The client is connected, and stays valid until on_close. */
void client_add_stream(struct client *client, struct client_stream *stream);
void client_remove_stream(struct client_stream *stream);

/* For streams. One that finds its client behind waits for on_drained, which bounds the queue. */
bool client_is_behind(const struct client *client);
void client_notify(struct client *client, const struct notification *notification);

/* For calls, each of which holds its client. */
struct client *client_hold(struct client *client);
void client_release(struct client *client);
