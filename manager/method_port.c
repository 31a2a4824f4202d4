#include <netinet/in.h>

#include "manager/exposure.h"

#define PORT_PARAM(text)                                                                   \
	{                                                                                  \
		"port", PARAM_INTEGER, text, .required = true, .min = 1, .max = UINT16_MAX \
	}

static const struct param port_params[] = {
	PORT_PARAM("The port in the session."),
	{ 0 },
};

static const struct param listener_members[] = {
	PORT_PARAM("Its port."),
	{ "address", PARAM_TEXT, "What it is bound to, such as `127.0.0.1` or `::`.",
	  .required = true, .min = 1, .max = INET6_ADDRSTRLEN },
	{ "exposed", PARAM_BOOLEAN, "Whether it is there for `port.expose`.", .required = true },
	{ 0 },
};

static const struct param list_results[] = {
	{ "ports", PARAM_LIST, "Their numbers, in order, each once.", .required = true,
	  .max = PORT_LISTED_MAX,
	  .inner = PARAM_OF(.type = PARAM_INTEGER, .min = 1, .max = UINT16_MAX) },
	{ "listeners", PARAM_LIST, "One for each address and port.", .required = true,
	  .max = PORT_LISTED_MAX,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = listener_members) },
	{ 0 },
};

const struct method methods_port[] = {
	{
		.name = "port.list",
		.doc = "List the TCP ports that listen in the session, over IPv4 or IPv6.",
		.ticket_roles = ROLE_AGENT,
		.scope = SCOPE_SESSION,
		.results = list_results,
		.worker = WORKER_GUEST,
	},
	{
		.name = "port.expose",
		.doc = "Listen on the session's loopback for as long as this WebSocket lasts. Each "
		       "caller raises the notification `port.connection`, to be "
		       "[taken up](ports.md#exposing-a-port) by its `id`.",
		.ticket_roles = ROLE_AGENT,
		.scope = SCOPE_SESSION,
		.params = port_params,
		.run = exposure_open,
	},
	{
		.name = "port.close",
		.doc = "Stop listening on an exposed port. Connections that were taken up go on.",
		.ticket_roles = ROLE_AGENT,
		.scope = SCOPE_SESSION,
		.params = port_params,
		.run = exposure_close,
		.worker = WORKER_GUEST,
	},
	{ 0 },
};
