/* Reading one JSON-RPC request. No I/O and no shared state, so it may run on any thread. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/buffer.h"
#include "common/fault.h"

struct request {
	bool binary; /* It came as a binary frame, and is answered with one. */
	bool not_json;
	json_t *id; /* NULL for a notification. */
	char *method;
	json_t *params; /* An object, without `data`. */
	bool has_data;	/* Whether `data` was given. An empty tail does not count. */
	struct buffer data;
	size_t weight; /* About how many bytes of memory all this takes. */
};

/*
 * Fills in request, where the caller has set `binary`. It may take message's memory. After an error
 * `id` is what to answer to: the request's if that could be made out, else JSON's null.
 */
int request_decode(struct request *request, struct buffer *message, struct fault *fault);

/* For a message of which only the start was kept: sets `id` likewise. */
void request_salvage_id(struct request *request, const struct buffer *start);

/* How much of a message is JSON, and so slow to read. */
size_t request_json_size(const struct buffer *message, bool binary);

void request_finish(struct request *request);
