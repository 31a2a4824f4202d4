/* A WebSocket to the manager, with calls that block. The only user of libwebsockets here. */
#pragma once

#include <stdbool.h>

#include "clients/cli/endpoint.h"
#include "common/buffer.h"

struct connection;

/* route follows the URL's prefix: "/v1/rpc". The caller keeps endpoint alive, and owns *ret. */
int connection_open(const struct endpoint *endpoint, const char *route, struct connection **ret,
		    struct fault *fault);
void connection_free(struct connection *connection);

/* Returns once the whole message has been handed to the socket. */
int connection_send(struct connection *connection, const struct buffer *message, bool binary,
		    struct fault *fault);

/* Waits for the next message, for as long as the manager lives. The caller owns *ret. */
int connection_receive(struct connection *connection, struct buffer *ret, bool *ret_binary,
		       struct fault *fault);
