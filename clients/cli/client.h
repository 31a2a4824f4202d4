/* JSON-RPC calls to the manager, one at a time. It connects when a call needs it to. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "clients/cli/endpoint.h"
#include "common/buffer.h"
#include "common/limits.h"

struct client {
	struct endpoint endpoint;

	/* For a ticket, its session and the text that starts with its role. Else "" and NULL. */
	char ticket_session[SESSION_ID_SIZE];
	const char *ticket_role;

	struct connection *connection;
	char connection_session[SESSION_ID_SIZE]; /* Whose route it is on, or "". */
	json_int_t last_id;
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

/* Finds the manager as endpoint_find does. The client must not move afterwards. */
int client_init(struct client *client, const char *state_dir, struct fault *fault);

/* Accepts a client that is all zeroes. */
void client_finish(struct client *client);

/* An error of the API becomes the fault. ret may be NULL if the result does not matter. */
int client_call(struct client *client, const struct client_request *request,
		struct client_answer *ret, struct fault *fault);
void client_answer_finish(struct client_answer *answer);

/* After a call: waits for the next notification of that method. The caller owns *ret_params. */
int client_await_notification(struct client *client, const char *method, json_t **ret_params,
			      struct fault *fault);

/* The array of the sessions that this client can reach. The caller owns *ret. */
int client_list_sessions(struct client *client, json_t **ret, struct fault *fault);

/* Makes a whole id of a shortened one, or of NULL if there is only one session. */
int client_resolve_session(struct client *client, const char *prefix, char ret[SESSION_ID_SIZE],
			   struct fault *fault);
