/* A socket of this machine, relayed to a route of the manager. */
#pragma once

#include <stddef.h>

#include "clients/cli/endpoint.h"

/* fault is NULL unless the manager refused or broke off the connection. */
typedef void link_end_fn(const struct fault *fault);

/*
 * route has to ask for half_close, and either direction may end first. Takes fd; with a negative
 * one the far side only sees the end. The link frees itself, and then calls on_end.
 */
void link_start(const struct endpoint *endpoint, const char *route, int fd, link_end_fn *on_end);

/* The start of a conversation that the socket has already had with this process. */
struct link_prelude {
	const char *said;  /* Sent ahead of the socket's bytes. */
	size_t heard_size; /* So much of what comes back is dropped. */
};

/* The same, for a route without half_close: the end of either direction ends both. */
void link_resume(const struct endpoint *endpoint, const char *route, int fd,
		 struct link_prelude prelude, link_end_fn *on_end);
