/*
 * JSON-RPC calls to the manager. It connects when a call needs it to. There is one connection, so a
 * call to another session, or to the manager itself, drops the calls that wait and ends the
 * notifications, without a word to their callbacks.
 *
 * The calls that block run the loop of common/loop.h until they are done, whoever stops it
 * meanwhile. They are not for use inside a callback of that loop.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "clients/cli/endpoint.h"
#include "common/buffer.h"
#include "common/limits.h"

struct client_listener {
	/* data is the tail of a binary frame, and may be taken. */
	void (*on_notification)(void *context, const char *method, json_t *params,
				struct buffer *data);

	/* Optional: every request has been handed to the socket. */
	void (*on_drained)(void *context);

	/* The connection has ended, and every call that waited has been told so. */
	void (*on_closed)(void *context, const struct fault *fault);
};

struct client {
	struct endpoint endpoint;

	/* For a ticket, its session and the text that starts with its role. Else "" and NULL. */
	char ticket_session[SESSION_ID_SIZE];
	const char *ticket_role;

	struct connection *connection;
	char connection_session[SESSION_ID_SIZE]; /* Whose route it is on, or "". */
	bool node_is_full; /* The last call got `capacity` from a node of a fleet. */
	json_int_t last_id;
	LIST_HEAD(, client_pending) pending;

	const struct client_listener *listener;
	void *listener_context;
	bool paused;
};

struct client_request {
	const char *session; /* A whole id, or NULL for a call to the manager itself. */
	const char *method;
	json_t *params;	  /* Taken. NULL for none. */
	const void *data; /* The tail of the frame. */
	size_t size;

	/* Makes `data` base64 in the parameters and the result, and not the tail of a frame. */
	bool as_text;
};

struct client_answer {
	json_t *result;
	struct buffer data;
};

#define AUTO_ANSWER __attribute__((cleanup(client_answer_finish)))

/* One of answer and fault is NULL. What is in answer may be taken. */
typedef void client_answer_fn(void *context, struct client_answer *answer,
			      const struct fault *fault);

/* Finds the manager as endpoint_find does. The client must not move afterwards. */
int client_init(struct client *client, const char *state_dir, struct fault *fault);

/* Accepts a client that is all zeroes. */
void client_finish(struct client *client);

/* Queues a call, and copies its data. on_answer follows once, unless it is NULL or this fails. */
int client_send(struct client *client, const struct client_request *request,
		client_answer_fn *on_answer, void *context, struct fault *fault);

/*
 * Sets who hears notifications; with NULL they are dropped. None that follows the answer to a
 * blocking call is delivered or dropped before the loop runs again.
 */
void client_listen(struct client *client, const struct client_listener *listener, void *context);

/* While paused, neither answers nor notifications arrive. A blocking call ends the pause. */
void client_pause(struct client *client, bool paused);

/* Blocks. An error of the API becomes the fault. ret may be NULL. */
int client_call(struct client *client, const struct client_request *request,
		struct client_answer *ret, struct fault *fault);
void client_answer_finish(struct client_answer *answer);

/*
 * The same, unless a callback sets *gives_up and stops the loop. Then it hangs up, and returns
 * -ECANCELED with no fault.
 */
int client_call_until(struct client *client, const struct client_request *request,
		      const bool *gives_up, struct client_answer *ret, struct fault *fault);

/* After a call, with no listener: blocks until such a notification. The caller owns *ret_params. */
int client_await_notification(struct client *client, const char *method, json_t **ret_params,
			      struct fault *fault);

/*
 * After session.create has failed, counting attempts from 0: whether another node of a fleet may
 * have room. If so it hangs up and waits a moment, and the caller asks again.
 */
bool client_turn_elsewhere(struct client *client, size_t attempt);
