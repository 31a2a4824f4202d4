#include "proxy/hello.h"
#include "proxy/stages.h"

static int write_refusal(struct connection *connection, const struct refusal *refusal)
{
	return refusal_write_alert(refusal, &connection->client.output);
}

/* One address often serves many sites, and it is the name in the hello that picks among them. */
static int advance(struct connection *connection)
{
	struct side *client = &connection->client;
	struct host named;

	if (connection->server.fd >= 0)
		return connection_enter(connection, &stage_relay);

	int r = hello_parse(client->input.data, client->input.size, &named);
	if (r == 0)
		return client->ended ? STAGE_DONE : side_read(client);
	if (r == -ENOENT)
		return connection_refuse(connection, REFUSAL_DENIED,
					 "the TLS handshake names no server");
	if (r == -EMSGSIZE)
		return connection_refuse(connection, REFUSAL_MALFORMED,
					 "the TLS handshake is too large");
	if (r < 0)
		return connection_refuse(connection, REFUSAL_MALFORMED,
					 "what was sent is not a TLS handshake");
	if (!host_equal(&named, &connection->host))
		return connection_refuse(connection, REFUSAL_DENIED,
					 "the TLS handshake names another server, %s", named.name);
	return connection_dial(connection);
}

const struct stage stage_tls = { .advance = advance, .write_refusal = write_refusal };
