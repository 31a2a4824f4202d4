/*
 * GET and PUT of a file's contents, with calls that block. The HTTP client of libwebsockets 4.1
 * cuts a long path short, and cannot see a refusal while it sends.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "clients/cli/endpoint.h"

struct http_transfer {
	const struct endpoint *endpoint;
	const char *route; /* Follows the URL's prefix, query included. */
	int fd;		   /* The local file. */
	const char *name;  /* Its name, for messages. */

	/* size more bytes of total have moved. */
	void (*on_progress)(void *context, size_t size, uint64_t total);
	void *context;
};

/* An error of the API becomes the fault. A body that is cut short is an error. */
int http_get(const struct http_transfer *transfer, struct fault *fault);
int http_put(const struct http_transfer *transfer, uint64_t size, struct fault *fault);
