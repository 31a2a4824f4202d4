/* Asking an upstream proxy, with CONNECT, to join a socket to a server. */
#pragma once

#include "proxy/upstream.h"

struct tunnel;

/* Takes fd, whose next byte is the server's first. Or fd is -1, and problem says why. */
typedef void tunnel_fn(int fd, const char *problem, void *context);

/*
 * Takes fd, which is connected to the upstream, and borrows upstream. Calls on_done at most once,
 * and never before it returns; the caller limits the wait. Returns NULL if memory has run out.
 */
struct tunnel *tunnel_new(int fd, const struct upstream *upstream, const struct host *host,
			  uint16_t port, tunnel_fn *on_done, void *context);

/* Safe at any moment, also from within on_done, after which problem is gone. */
void tunnel_free(struct tunnel *tunnel);
