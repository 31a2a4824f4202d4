/* A session's secrets, and what they do to a request and to its response. No I/O. */
#pragma once

#include <jansson.h>

#include "common/fault.h"
#include "proxy/message.h"
#include "proxy/scrub.h"

/* The strings belong to the source. */
struct secret {
	const char *placeholder;
	const char *value;
	const char *header;
	struct host host;
	uint16_t port;
};

/* All zeroes is none. */
struct secrets {
	json_t *source;
	struct secret *list;
	size_t count;
};

/*
 * Reads a list of {name, placeholder, value, host, header}, which may be NULL. A fault quotes only
 * the name: a value may have been put in any other member by mistake.
 */
int secrets_parse(json_t *list, struct secrets *ret, struct fault *fault);
void secrets_finish(struct secrets *secrets);

bool secrets_cover(const struct secrets *secrets, const struct host *host, uint16_t port);

/*
 * For a request to a server that has proved to be host. Puts each secret of that host and port in
 * the place of its first placeholder. If there was one, it asks for a response that can be
 * searched, adds to scrub what to search for, and returns 1.
 */
int secrets_inject(const struct secrets *secrets, const struct host *host, uint16_t port,
		   struct message *request, struct scrub *scrub);

/* What would hide a value in this response from a search, as in "it is compressed", or NULL. */
const char *secrets_obstacle(const struct message *response);
