/* The TCP sockets that listen in the session. */
#pragma once

#include <netinet/in.h>

#include "common/peer.h"

struct listener_address {
	char text[INET6_ADDRSTRLEN];
	uint16_t port;
};

/* Reads a line of /proc/net/tcp or tcp6. False unless it is that of a socket that listens. */
bool listeners_parse_line(const char *line, struct listener_address *ret);

/* port.list */
void listeners_on_list(struct peer_call *call, void *context);
