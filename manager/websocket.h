/* An open WebSocket: its queue of messages and its flow control, whatever it carries. */
#pragma once

#include <libwebsockets.h>
#include <stdbool.h>

#include "manager/route.h"

/* While more than this waits for the client, nothing is read from it. */
#define WEBSOCKET_QUEUE_HIGH (4 * MIB)

/* Past this the client is dropped. */
#define WEBSOCKET_QUEUE_MAX (4 * MESSAGE_MAX)

struct websocket;

/* What is spoken over it. */
struct websocket_service {
	/* Returns the context for the others, or NULL to close. */
	void *(*open)(struct websocket *websocket, const struct route *route);

	/* A message comes in any number of pieces. */
	void (*on_piece)(void *context, const uint8_t *data, size_t size, bool binary, bool last);

	/* Optional: the queue has emptied. */
	void (*on_drained)(void *context);

	void (*close)(void *context);
};

extern const struct websocket_service websocket_rpc;
extern const struct websocket_service websocket_vnc;
extern const struct websocket_service websocket_port;
extern const struct websocket_service websocket_cdp;

/* For services. Takes message, which has REPLY_HEADROOM. */
void websocket_send(struct websocket *websocket, struct buffer *message, bool binary);
void websocket_send_piece(struct websocket *websocket, struct buffer *piece, bool binary,
			  bool last);
void websocket_pause(struct websocket *websocket, bool paused);
size_t websocket_queued_size(const struct websocket *websocket);

/* Closes it once the queue has been sent, or in a few seconds. */
void websocket_close(struct websocket *websocket, enum lws_close_status status, const char *reason);

/* The same with no deadline, for when even a slow client has to get every byte. */
void websocket_finish(struct websocket *websocket, enum lws_close_status status,
		      const char *reason);

/*
 * For those that were opened with one identity, on a session's routes or the manager's own: pings
 * them, and says whether any has sent something since that time of loop_now_ms. One that stays
 * silent is not closed, since a blocking client answers no ping between its calls.
 */
void websocket_ping_all(const char *identity, const char *session_id);
bool websocket_any_heard(const char *identity, const char *session_id, uint64_t since_ms);

/* Whether any still has bytes that its socket has not taken. */
bool websocket_any_unsent(void);

/* For the server. Those that return int return -1 to close the connection. */
struct websocket *websocket_new(struct lws *wsi, const struct websocket_service *service,
				const struct route *route);
void websocket_free(struct websocket *websocket);
int websocket_on_receive(struct websocket *websocket, const void *data, size_t size);
int websocket_on_pong(struct websocket *websocket);
int websocket_on_writable(struct websocket *websocket);
