#include "proxy/handover.h"

static const struct routes *routes_of(const struct connection *connection)
{
	return &connection->proxy->dialer.routes;
}

int handover_dial(struct connection *connection, const struct message *request)
{
	bool hands_over =
		connection->port == PORT_HTTP && upstream_can_forward(request) &&
		routes_lead_upstream(routes_of(connection), &connection->host, connection->port);

	connection->goal = hands_over ? DIAL_UPSTREAM : DIAL_SERVER;
	return connection_dial(connection);
}

int handover_address_head(struct connection *connection)
{
	if (connection->goal != DIAL_UPSTREAM)
		return 0;
	return upstream_rewrite_head(&routes_of(connection)->upstream, &connection->host,
				     &connection->server.output);
}

bool handover_has_failed(const struct connection *connection, const struct message *response)
{
	return connection->goal == DIAL_UPSTREAM && upstream_made_error(response);
}

int handover_scrub_error(struct connection *connection, struct message *response)
{
	if (connection->goal != DIAL_UPSTREAM ||
	    response->parser.status_code < HTTP_STATUS_BAD_REQUEST)
		return 0;
	return upstream_add_to_scrub(&routes_of(connection)->upstream, &connection->scrub)
		       ?: message_scrub(response, &connection->scrub);
}

int handover_refuse(struct connection *connection, const struct message *response)
{
	char reason[REASON_SIZE];

	upstream_explain(&routes_of(connection)->upstream, response->parser.status_code, reason);
	return connection_refuse(connection, REFUSAL_UNREACHABLE, "%s", reason);
}
