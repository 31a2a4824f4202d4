#include "proxy/hello.h"
#include "proxy/stages.h"

/* A refusal that waits for the request that it will answer. */
struct excuse {
	enum refusal_kind kind;
	struct message request;
};

/* A response that is there before the request makes a browser drop the connection unread. */
static int excuse_advance(struct connection *connection)
{
	struct excuse *excuse = connection->state;
	struct side *client = &connection->client;
	const struct refusal refusal = { excuse->kind, &connection->host, connection->port,
					 connection->reason };

	if (message_read_head(&excuse->request, &client->input) == 0)
		return client->ended ? STAGE_DONE : side_read(client);
	return refusal_write_page(&refusal, excuse->request.parser.method == HTTP_HEAD,
				  &client->output)
		       ?: connection_enter(connection, &stage_closing);
}

static void excuse_finish(struct connection *connection)
{
	struct excuse *excuse = connection->state;

	message_finish(&excuse->request);
}

static const struct stage stage_excuse = {
	.state_size = sizeof(struct excuse),
	.advance = excuse_advance,
	.finish = excuse_finish,
};

static int answer_hello(struct connection *connection, enum trust_purpose purpose)
{
	struct tls *tls;

	int r = trust_accept(connection->proxy->trust, &connection->host, purpose, loop_now_ms(),
			     &tls);
	if (r < 0)
		return r;

	side_start_tls(&connection->client, tls);
	connection_set_deadline(connection, HANDSHAKE_TIMEOUT_MS);
	return 0;
}

/* A page needs a hello that names the host, since no certificate is made for any other name. */
static int write_refusal(struct connection *connection, const struct refusal *refusal)
{
	const struct buffer *hello = &connection->client.input;
	struct host named;

	if (hello_parse(hello->data, hello->size, &named) <= 0 ||
	    !host_equal(&named, &connection->host) ||
	    answer_hello(connection, TRUST_FOR_REFUSAL) < 0)
		return refusal_write_alert(refusal, &connection->client.output);

	int r = connection_enter(connection, &stage_excuse);
	struct excuse *excuse = connection->state;

	excuse->kind = refusal->kind;
	message_init(&excuse->request, MESSAGE_REQUEST);
	return r;
}

/* The policy is asked for each request within. */
static int open_for_secret(struct connection *connection)
{
	int r = answer_hello(connection, TRUST_FOR_SECRET);

	if (r == -EBUSY)
		return connection_refuse(connection, REFUSAL_DENIED,
					 "the session connects too often to hosts with a secret");
	return r ?: connection_enter(connection, &stage_http);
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
	if (!connection->denied &&
	    secrets_cover(&connection->proxy->secrets, &connection->host, connection->port))
		return open_for_secret(connection);
	return connection_dial(connection);
}

const struct stage stage_tls = { .advance = advance, .write_refusal = write_refusal };
