/* A client of the Chrome DevTools Protocol on Chromium's debugging pipe: JSON, ended by a NUL. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/buffer.h"
#include "common/limits.h"

/* From the browser. A larger answer becomes an error, and a larger event is lost. */
#define CDP_MESSAGE_MAX (128 * MIB)

struct cdp;

/*
 * Either result is an object or error is Chromium's message. Both are borrowed. In results and
 * events, half a surrogate pair has become U+FFFD.
 */
typedef void cdp_answer_fn(const json_t *result, const char *error, void *context);

/* session is NULL for an event of the browser itself. */
typedef void cdp_event_fn(const char *session, const char *method, const json_t *params,
			  void *context);

struct cdp_request {
	const char *session; /* NULL for the browser itself. */
	const char *method;
	json_t *params;		  /* Taken. NULL for none. */
	cdp_answer_fn *on_answer; /* May be NULL. Never called from within cdp_call. */
	void *context;
};

/*
 * Takes fd, a socket. When that fails, the client hangs up and is silent from then on. Chromium
 * exits when it sees that, so its owner needs to watch only the process.
 */
struct cdp *cdp_new(int fd, cdp_event_fn *on_event, void *context);

/* Calls that still wait get no answer. Accepts NULL. Not from within a callback. */
void cdp_free(struct cdp *cdp);

/* Returns the call's id, which is above 0. */
json_int_t cdp_call(struct cdp *cdp, const struct cdp_request *request);

/* Its on_answer will not be called. An id that is not waiting is ignored. */
void cdp_cancel(struct cdp *cdp, json_int_t id);

/* For others who share the pipe. Their calls have ids below 0. */
struct cdp_tap {
	/* Sees each message first, and returns whether it was theirs. */
	bool (*take)(const char *text, size_t size);

	void (*on_drained)(void);
};

/* Borrows tap. */
void cdp_set_tap(struct cdp *cdp, const struct cdp_tap *tap);

/* The message ends with its NUL, and may be taken. While cdp_is_behind, wait for on_drained. */
void cdp_send(struct cdp *cdp, struct buffer *message);
bool cdp_is_behind(const struct cdp *cdp);

/* Parses a part of a message as results are parsed. The caller owns it. NULL if it cannot. */
json_t *cdp_parse(const char *text, size_t size);
