/*
 * Calls between two of our processes, over a channel on the default loop. Either end may call the
 * other. docs/protocol.md has the messages.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/fault.h"

#define PEER_PENDING_MAX 1024

struct peer;

/*
 * A call or a notification that came in. Its handler owns it, and ends it, at once or later, with
 * exactly one peer_reply* or peer_fail*. That is safe after the peer has gone, and for a
 * notification it sends nothing.
 */
struct peer_call {
	struct peer *peer;
	json_int_t id;	     /* 0 for a notification. */
	json_t *params;	     /* Always an object. */
	const uint8_t *data; /* The tail, valid only until the handler returns. */
	size_t size;
	int fd; /* Closed with the call, unless the handler takes it. */
};

struct peer_method {
	const char *name;
	void (*run)(struct peer_call *call, void *context);
};

struct peer_options {
	const char *name;		   /* Of the other end, for messages: "display". */
	const struct peer_method *methods; /* Ends with { 0 }. NULL for none. */
	void *context;

	/* Optional: takes the calls that methods does not list. The name lasts until it returns. */
	void (*on_unlisted)(const char *method, struct peer_call *call, void *context);

	/* The other end hung up or broke the protocol. The owner still has to call peer_free. */
	void (*on_close)(struct peer *peer, void *context);

	/* For an end that is not trusted. 0 means the largest that a channel carries. */
	size_t json_max;
	size_t frame_max;
	bool accepts_fds;
	bool only_answers; /* A call or a notification from it breaks the protocol. */
};

/* What on_answer gets: a result or a fault. All of it is valid only until on_answer returns. */
struct peer_answer {
	json_t *result; /* An object, or NULL if there is a fault. */
	const struct fault *fault;
	const uint8_t *data;
	size_t size;
	int fd; /* Closed afterwards, unless on_answer takes it. */
};

typedef void peer_answer_fn(struct peer_answer *answer, void *context);

struct peer_request {
	const char *method;
	json_t *params; /* Taken. NULL for none. */
	const void *data;
	size_t size;
	int *fd; /* Taken, if not NULL. */

	/* Called exactly once, and never from within peer_ask. NULL makes it a notification. */
	peer_answer_fn *on_answer;
	void *context;
	uint64_t timeout_ms; /* 0 waits for as long as the peer lives. */
};

/* Takes fd, a Unix stream socket, and copies options. Returns NULL if fd cannot be watched. */
struct peer *peer_new(int fd, const struct peer_options *options);

/* Closes it, and gives each request still waiting a fault. Safe from within any callback. */
void peer_free(struct peer *peer);

/* False once the other end has gone. A call keeps its peer valid enough for this. */
bool peer_is_open(const struct peer *peer);

/* While they are held no request times out. Afterwards each gets its whole time again. */
void peer_hold_timeouts(struct peer *peer, bool held);

void peer_ask(struct peer *peer, const struct peer_request *request);

/* Takes params. */
void peer_notify(struct peer *peer, const char *method, json_t *params);

/* For the way out: blocks until all that is queued has been sent, or until that loop_now_ms. */
void peer_drain(struct peer *peer, uint64_t deadline_ms);

/* These take result, where NULL means an empty object, and fd. data is copied. */
void peer_reply(struct peer_call *call, json_t *result);
void peer_reply_data(struct peer_call *call, json_t *result, const void *data, size_t size);
void peer_reply_fd(struct peer_call *call, json_t *result, int fd);

void peer_fail(struct peer_call *call, enum fault_kind kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void peer_fail_with(struct peer_call *call, const struct fault *fault);
