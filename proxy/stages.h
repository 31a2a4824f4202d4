/* The stages that a connection can be in. Each is in the file of its name. */
#pragma once

#include "proxy/connection.h"

/* Port 53 of the gateway: queries over TCP. */
extern const struct stage stage_dns;

/* Port 80, or within TLS for a secret: a request and its response. It is entered anew for each
 * request. */
extern const struct stage stage_http;

/*
 * Port 443, and a port with a secret: waits for a ClientHello that names the host. It then relays,
 * unless there is a secret to put in or a refusal to explain.
 */
extern const struct stage stage_tls;

/* Passes bytes both ways untouched, beginning with any that were read. Dials if it has to. */
extern const struct stage stage_relay;

/* Delivers the last of the client's output, and closes. */
extern const struct stage stage_closing;
