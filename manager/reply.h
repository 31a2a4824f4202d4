/* Writing one message to a client. No I/O and no shared state, so it may run on any thread. */
#pragma once

#include "manager/request.h"

/* Every message to a client starts with this much room, where its transport puts a header. */
#define REPLY_HEADROOM 16

/* All of it is borrowed. */
struct notification {
	const char *method;
	json_t *params;
	bool binary;	     /* As the request was that asked for such notifications. */
	const uint8_t *data; /* Goes in the tail or as base64. NULL for none. */
	size_t size;
};

/* Makes an empty buffer into an empty message. */
int reply_begin(struct buffer *out);

/*
 * With has_data, data goes in the tail or as base64, as the request came. Past MESSAGE_MAX it sets
 * too_large.
 */
int reply_encode_result(struct buffer *out, const struct request *request, json_t *result,
			bool has_data, const uint8_t *data, size_t size, struct fault *fault);

int reply_encode_notification(struct buffer *out, const struct notification *notification);

/* reason, for a session that has ended, may be NULL. */
int reply_encode_error(struct buffer *out, const struct request *request, const struct fault *fault,
		       const char *reason);
