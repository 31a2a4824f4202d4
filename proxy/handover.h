/*
 * Handing a plain HTTP request to the upstream proxy whole, since many refuse a tunnel to port 80.
 * For a request that goes to its server, each of these changes nothing.
 */
#pragma once

#include "proxy/connection.h"
#include "proxy/message.h"

/* As connection_dial, once it has chosen where this request goes. */
int handover_dial(struct connection *connection, const struct message *request);

/* Call it when the server's output holds the request's head, and nothing else. */
int handover_address_head(struct connection *connection);

/* If so, the response must not reach the client: a proxy's error page may quote the credentials. */
bool handover_has_failed(const struct connection *connection, const struct message *response);

/* As connection_refuse, with the meaning of such a response. */
int handover_refuse(struct connection *connection, const struct message *response);

/* Masks the credentials in any other error, which may be the page of a proxy that we do not know.
 */
int handover_scrub_error(struct connection *connection, struct message *response);
