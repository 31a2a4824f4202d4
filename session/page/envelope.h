/*
 * The top-level members of a CDP message, found without building its values. All of it is checked
 * to be JSON, because Chromium answers what it cannot parse with an error that names no call.
 */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

/* Chromium's own limit on how many objects and lists a value may be inside. */
#define ENVELOPE_DEPTH_MAX 300

/* A value as it is written, with a string's quotes. text is NULL if there is none. */
struct span {
	const char *text;
	size_t size;
};

/* Other members are passed over. Of two with one name, the last counts. */
struct envelope {
	struct span id, method, params, result, error, session;
};

/*
 * *ret borrows from text. Returns -EINVAL unless that is one object, or -E2BIG if it is nested too
 * deeply. Then *ret has the members before the fault, so that an error can name its call.
 */
int envelope_scan(const char *text, size_t size, struct envelope *ret);

/* Appends the message, and a NUL. */
int envelope_write(struct buffer *out, const struct envelope *envelope);

struct span span_of(const char *json);

/* Whether it is written exactly as json. */
bool span_is(struct span span, const char *json);

/* False unless it is an integer that fits. */
bool span_to_integer(struct span span, long long *ret);
