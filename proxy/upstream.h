/*
 * A company's HTTP proxy, through which allowed hosts are reached: its URL, what it is sent, and
 * what its answers mean. No I/O.
 *
 * No message from here quotes the URL or the upstream's words, since either may hold the password.
 */
#pragma once

#include "common/fault.h"
#include "proxy/address.h"
#include "proxy/message.h"
#include "proxy/policy.h"

/* The whole header line, with the credentials of the longest URL in base64. */
#define UPSTREAM_AUTHORIZATION_SIZE (UPSTREAM_URL_MAX * 4 / 3 + 64)

/* All zeroes is no upstream. */
struct upstream {
	struct host host; /* Empty if it was given by its address. */
	struct address address;
	uint16_t port;
	char authorization[UPSTREAM_AUTHORIZATION_SIZE]; /* Empty with no credentials. */
};

/* http://[USER[:PASSWORD]@]HOST:PORT, with percent-encoded credentials. NULL is no upstream. */
int upstream_parse(const char *url, struct upstream *ret, struct fault *fault);

/* Appends the request for a tunnel. */
int upstream_write_connect(const struct upstream *upstream, const struct host *host, uint16_t port,
			   struct buffer *out);

/* Whether a plain HTTP request can be handed to an upstream as it is. The rest need a tunnel. */
bool upstream_can_forward(const struct message *request);

/* head holds only what message_write_head made of such a request. Addresses it to the upstream. */
int upstream_rewrite_head(const struct upstream *upstream, const struct host *host,
			  struct buffer *head);

/* Whether the response to a forwarded request is an error that the upstream itself made. */
bool upstream_made_error(const struct message *response);

/* Has scrub look for the credentials as they are sent, if there are any. */
int upstream_add_to_scrub(const struct upstream *upstream, struct scrub *scrub);

/* Why the upstream did not do what it was asked, if that was the status of its answer. */
void upstream_explain(const struct upstream *upstream, unsigned int status,
		      char ret_reason[REASON_SIZE]);
