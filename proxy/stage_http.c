/*
 * Each request is decided on its own, and gets a connection to the server of its own. The client
 * keeps its connection, and what it has sent ahead waits until the response has ended.
 *
 * A client that came over TLS gets TLS to the server, and only that request can be given a secret.
 */
#include "proxy/handover.h"
#include "proxy/message.h"
#include "proxy/stages.h"

#define KEEP_ALIVE_TIMEOUT_MS 60000

struct exchange {
	struct message request;
	struct message response;
	bool request_begun;
	bool request_forwarded; /* Its head, that is. */
	bool server_deaf;	/* It takes no more of the request, but may have answered. */
	bool keep_alive;

	struct timer *handshake_timer; /* From the start of TLS with the server. */
};

static bool is_head(const struct message *request)
{
	return request->parser.method == HTTP_HEAD;
}

static void expect_response(struct exchange *exchange)
{
	message_finish(&exchange->response);
	message_init(&exchange->response,
		     is_head(&exchange->request) ? MESSAGE_RESPONSE_TO_HEAD : MESSAGE_RESPONSE);
}

static int refuse_request(struct connection *connection, const struct message *request)
{
	return connection_refuse(connection, REFUSAL_MALFORMED, "the request is malformed (%s)",
				 request->problem);
}

/* Clients that bring their own list of authorities end here, and only the log can say why. */
static int after_client_left(struct connection *connection)
{
	const struct tls *tls = connection->client.tls;

	if (!tls || tls_is_established(tls) || !tls_problem(tls))
		return STAGE_DONE;
	return connection_refuse(connection, REFUSAL_MALFORMED,
				 "the host has a secret, and the client's TLS handshake with "
				 "deskbox failed (%s)",
				 tls_problem(tls));
}

static int read_request_head(struct connection *connection, struct exchange *exchange)
{
	struct message *request = &exchange->request;
	struct side *client = &connection->client;

	if (client->input.size > 0 && !exchange->request_begun) {
		exchange->request_begun = true;
		connection_set_deadline(connection, HANDSHAKE_TIMEOUT_MS);
	}

	int r = message_read_head(request, &client->input);
	if (r == 0)
		return client->ended ? after_client_left(connection) : side_read(client);
	if (r < 0)
		return refuse_request(connection, request);

	if (!request->host.name[0])
		request->host = connection->host;
	if (!host_equal(&request->host, &connection->host))
		return connection_refuse(connection, REFUSAL_DENIED,
					 "the request names another host, %s", request->host.name);
	if (request->port && request->port != connection->port)
		return connection_refuse(connection, REFUSAL_DENIED,
					 "the request names another port, %u", request->port);
	if (client->tls && request->parser.method == HTTP_TRACE)
		return connection_refuse(connection, REFUSAL_DENIED,
					 "TRACE would send a secret back");
	request->port = connection->port;
	return handover_dial(connection, request);
}

static void on_handshake_timeout(void *context)
{
	const struct side *server = context;

	server->on_ready(server->context);
}

static int start_server_tls(struct connection *connection, struct exchange *exchange)
{
	struct tls *tls;

	int r = trust_connect(connection->proxy->trust, &connection->host, &tls);
	if (r < 0)
		return r;

	side_start_tls(&connection->server, tls);
	exchange->handshake_timer = timer_new(on_handshake_timeout, &connection->server);
	timer_start(exchange->handshake_timer, HANDSHAKE_TIMEOUT_MS);
	return STAGE_AGAIN;
}

static int verify_server(struct connection *connection, struct exchange *exchange)
{
	struct side *server = &connection->server;

	if (!server->tls)
		return start_server_tls(connection, exchange);
	if (!server->ended && timer_is_running(exchange->handshake_timer))
		return side_read(server);

	const char *silence = server->ended ? "it closed the connection" : "it took too long";
	return connection_refuse(connection, REFUSAL_UNREACHABLE,
				 "its TLS could not be verified (%s)",
				 tls_problem(server->tls) ?: silence);
}

static bool server_is_verified(const struct connection *connection)
{
	return connection->server.tls && tls_is_established(connection->server.tls);
}

static int forward_request_head(struct connection *connection, struct exchange *exchange)
{
	struct message *request = &exchange->request;

	if (server_is_verified(connection) &&
	    secrets_inject(&connection->proxy->secrets, &connection->host, connection->port,
			   request, &connection->scrub) < 0)
		return -ENOMEM;

	exchange->request_forwarded = true;
	expect_response(exchange);
	return message_write_head(request,
				  message_asks_upgrade(request) ? SEQUEL_UPGRADE : SEQUEL_CLOSE,
				  &connection->server.output)
		       ?: handover_address_head(connection);
}

/* After the request. The server must hear of a client that leaves, as from a long poll. */
static int watch_client(struct connection *connection)
{
	if (connection->client.input.size > 0)
		return STAGE_WAIT;
	if (!connection->client.ended)
		return side_read(&connection->client);
	side_shut(&connection->server);
	return STAGE_WAIT;
}

static int pass_request(struct connection *connection, struct exchange *exchange)
{
	struct message *request = &exchange->request;
	struct side *client = &connection->client;

	if (client->broken)
		return -ECONNRESET;
	if (exchange->server_deaf)
		return STAGE_WAIT;

	int r = side_flush(&connection->server);
	exchange->server_deaf = r < 0;
	if (r <= 0)
		return STAGE_WAIT;

	if (request->part == MESSAGE_COMPLETE)
		return watch_client(connection);
	if (client->input.size == 0)
		return client->ended ? -EPIPE : side_read(client);
	if (message_copy_body(request, &client->input, &connection->server.output) < 0)
		return exchange->response.part == MESSAGE_IN_HEAD
			       ? refuse_request(connection, request)
			       : -EBADMSG;
	return STAGE_AGAIN;
}

static int switch_protocols(struct connection *connection, const struct exchange *exchange)
{
	if (exchange->request.part != MESSAGE_COMPLETE ||
	    !message_grants_upgrade(&exchange->response, &exchange->request))
		return connection_refuse(connection, REFUSAL_UNREACHABLE,
					 "it switched to a protocol that was not asked for");

	int r = message_write_head(&exchange->response, SEQUEL_UPGRADE, &connection->client.output);
	return r < 0 ? r : connection_enter(connection, &stage_relay);
}

static int forward_response_head(struct connection *connection, struct exchange *exchange)
{
	const struct message *request = &exchange->request;
	const struct message *response = &exchange->response;
	struct buffer *out = &connection->client.output;
	int r = 0;

	if (response->parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS)
		return switch_protocols(connection, exchange);

	if (response->parser.status_code < HTTP_STATUS_OK) {
		/* HTTP/1.0 has no interim responses. */
		if (request->parser.http_minor > 0)
			r = message_write_head(response, SEQUEL_KEEP_ALIVE, out);
		expect_response(exchange);
		return r < 0 ? r : STAGE_AGAIN;
	}

	/* After an early answer, the rest of the body must not be read as a request. */
	exchange->keep_alive = request->part == MESSAGE_COMPLETE && message_keeps_alive(request) &&
			       message_is_delimited(response);
	r = message_write_head(response, exchange->keep_alive ? SEQUEL_KEEP_ALIVE : SEQUEL_CLOSE,
			       out);

	/* What has come of the body leaves in the same packet. */
	if (r == 0)
		r = message_copy_body(&exchange->response, &connection->server.input, out);
	return r < 0 ? r : STAGE_AGAIN;
}

static int scrub_response(struct connection *connection, struct exchange *exchange)
{
	const char *obstacle = secrets_obstacle(&exchange->response);

	if (obstacle)
		return connection_refuse(connection, REFUSAL_UNREACHABLE,
					 "its response cannot be searched for the secret (%s)",
					 obstacle);
	return message_scrub(&exchange->response, &connection->scrub)
		       ?: forward_response_head(connection, exchange);
}

static int read_response_head(struct connection *connection, struct exchange *exchange)
{
	int r = message_read_head(&exchange->response, &connection->server.input);
	if (r > 0 && handover_has_failed(connection, &exchange->response))
		return handover_refuse(connection, &exchange->response);
	if (r > 0 && connection->scrub.texts)
		return scrub_response(connection, exchange);
	if (r > 0)
		return handover_scrub_error(connection, &exchange->response)
			       ?: forward_response_head(connection, exchange);
	if (r < 0)
		return connection_refuse(connection, REFUSAL_UNREACHABLE,
					 "its response is malformed (%s)",
					 exchange->response.problem);
	if (!connection->server.ended)
		return side_read(&connection->server);

	/* If the client left first, the server is not to blame. */
	if (connection->server.shut)
		return STAGE_DONE;
	return connection_refuse(connection, REFUSAL_UNREACHABLE,
				 "it closed the connection without answering");
}

static int end_exchange(struct connection *connection, const struct exchange *exchange)
{
	if (!exchange->keep_alive)
		return connection_enter(connection, &stage_closing);

	connection_hang_up(connection);
	connection_set_deadline(connection, KEEP_ALIVE_TIMEOUT_MS);
	return connection_enter(connection, &stage_http);
}

/* Either that is how this body ends, or the client can tell from its framing that it is cut. */
static int end_with_server(struct connection *connection, struct message *response)
{
	const struct side *server = &connection->server;

	if (server->broken)
		return -ECONNRESET;
	if (!message_is_delimited(response) &&
	    message_end_body(response, &connection->client.output) < 0)
		return -ENOMEM;

	/* We vouch for the stream being whole only if the server has. */
	if (server->tls && !tls_heard_farewell(server->tls))
		tls_omit_farewell(connection->client.tls);
	return connection_enter(connection, &stage_closing);
}

static int pass_response(struct connection *connection, struct exchange *exchange)
{
	struct message *response = &exchange->response;
	struct side *server = &connection->server;

	int r = side_flush(&connection->client);
	if (r <= 0)
		return r;

	if (response->part == MESSAGE_IN_HEAD)
		return read_response_head(connection, exchange);
	if (response->part == MESSAGE_COMPLETE)
		return end_exchange(connection, exchange);
	if (server->input.size > 0) {
		r = message_copy_body(response, &server->input, &connection->client.output);
		return r < 0 ? r : STAGE_AGAIN;
	}
	return server->ended ? end_with_server(connection, response) : side_read(server);
}

static int advance(struct connection *connection)
{
	struct exchange *exchange = connection->state;

	if (exchange->request.part == MESSAGE_IN_HEAD)
		return read_request_head(connection, exchange);
	if (connection->client.tls && !server_is_verified(connection))
		return verify_server(connection, exchange);
	if (!exchange->request_forwarded && forward_request_head(connection, exchange) < 0)
		return -ENOMEM;

	int r = pass_request(connection, exchange);
	return r == STAGE_WAIT ? pass_response(connection, exchange) : r;
}

static int write_refusal(struct connection *connection, const struct refusal *refusal)
{
	const struct exchange *exchange = connection->state;

	return refusal_write_page(refusal, is_head(&exchange->request), &connection->client.output);
}

static void init(struct connection *connection)
{
	struct exchange *exchange = connection->state;

	message_init(&exchange->request, MESSAGE_REQUEST);
}

static void finish(struct connection *connection)
{
	struct exchange *exchange = connection->state;

	timer_free(exchange->handshake_timer);
	message_finish(&exchange->request);
	message_finish(&exchange->response);
}

const struct stage stage_http = {
	.state_size = sizeof(struct exchange),
	.init = init,
	.advance = advance,
	.finish = finish,
	.write_refusal = write_refusal,
};
