#include "clients/cli/connection.h"

#include <libwebsockets.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/queue.h>
#include <uv.h>

#include "clients/cli/trust.h"
#include "common/limits.h"
#include "common/loop.h"
#include "common/own.h"

#define PIECE_SIZE (64 * KIB)
#define HANDSHAKE_TIMEOUT_S 15

/* The manager's messages that have been read and not yet delivered. Base64 can swell an answer. */
#define INPUT_MAX (2 * MESSAGE_MAX)

/* Otherwise the library fills in tables as long as the limit on open files. */
#define DESCRIPTORS_MAX (CONNECTIONS_MAX + 2)

struct message {
	STAILQ_ENTRY(message) link;
	struct buffer bytes;
	bool binary;
	bool begun;
};

struct queue {
	STAILQ_HEAD(, message) messages;
	size_t size;
};

struct connection {
	const struct endpoint *endpoint;
	const struct connection_handler *handler;
	void *context;

	/* The library's callbacks only take notes. This tells the handler, outside the library. */
	struct timer *delivery;

	struct lws_context *library;
	struct lws *socket; /* NULL once it has ended. */
	bool established;
	bool paused;
	bool drained; /* And the handler has yet to hear of it. */
	bool ended;
	bool end_delivered;
	struct connection_end end;

	struct buffer partial;
	struct queue input;
	struct queue output;
};

static void queue_push(struct queue *queue, struct buffer *bytes, bool binary)
{
	struct message *message = must_alloc(sizeof(*message));

	message->bytes = buffer_take(bytes);
	message->binary = binary;
	STAILQ_INSERT_TAIL(&queue->messages, message, link);
	queue->size += message->bytes.size;
}

static struct message *queue_first(const struct queue *queue)
{
	return STAILQ_FIRST(&queue->messages);
}

static struct buffer queue_pop(struct queue *queue)
{
	AUTO_FREE struct message *message = queue_first(queue);

	STAILQ_REMOVE_HEAD(&queue->messages, link);
	queue->size -= message->bytes.size;
	return message->bytes;
}

static void queue_drop_first(struct queue *queue)
{
	struct buffer bytes = queue_pop(queue);

	buffer_finish(&bytes);
}

/* One thing at a time, with the timer started first, since the handler may free the connection. */
static void on_delivery(void *context)
{
	struct connection *connection = context;
	const struct message *first = queue_first(&connection->input);

	if (first && !connection->paused) {
		bool binary = first->binary;
		AUTO_BUFFER struct buffer bytes = queue_pop(&connection->input);

		timer_start(connection->delivery, 0);
		connection->handler->on_message(connection->context, &bytes, binary);
	} else if (connection->drained && connection->handler->on_drained) {
		connection->drained = false;
		timer_start(connection->delivery, 0);
		connection->handler->on_drained(connection->context);
	} else if (connection->ended && !connection->paused && !connection->end_delivered) {
		const struct connection_end end = connection->end;

		connection->end_delivered = true;
		connection->handler->on_closed(connection->context, &end);
	}
}

static void forget_socket(struct connection *connection)
{
	if (connection->socket)
		lws_set_opaque_user_data(take_ptr(&connection->socket), NULL);
}

/* Ends the connection, and returns what tells libwebsockets to close. */
__attribute__((format(printf, 2, 3))) static int fail(struct connection *connection,
						      const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!connection->ended)
		fault_vformat(&connection->end.fault, FAULT_INTERNAL, format, arguments);
	va_end(arguments);
	connection->ended = true;
	forget_socket(connection);
	timer_start(connection->delivery, 0);
	return -1;
}

static int on_refusal(struct connection *connection, unsigned int status, const char *cause)
{
	AUTO_FREE char *url = url_format(&connection->endpoint->url);

	if (status == HTTP_STATUS_UNAUTHORIZED && connection->endpoint->token_is_from_file)
		return fail(connection,
			    "The manager at %s refused the state directory's token; set "
			    "DESKBOX_TOKEN to the one that it was started with.",
			    url);
	if (status == HTTP_STATUS_UNAUTHORIZED)
		return fail(connection,
			    "The manager at %s refused DESKBOX_TOKEN; set it to that manager's "
			    "token, or to a live ticket for this session.",
			    url);
	if (status == HTTP_STATUS_FORBIDDEN)
		return fail(connection,
			    "The manager does not answer to the name in %s; set DESKBOX_URL to the "
			    "URL that `deskbox serve` printed.",
			    url);
	if (status == HTTP_STATUS_BAD_REQUEST && !connection->endpoint->url.tls)
		return fail(connection,
			    "%s answered with HTTP status 400; if it serves TLS, begin the URL "
			    "with https://.",
			    url);
	if (status != 0)
		return fail(connection,
			    "%s answered with HTTP status %u instead of a WebSocket; check that it "
			    "is the URL that `deskbox serve` printed.",
			    url, status);
	if (connection->endpoint->url.tls)
		return fail(connection,
			    "Cannot connect to %s (%s); check that a manager is there, that its "
			    "certificate has that name, and that DESKBOX_CA names the issuer if "
			    "that is a private one.",
			    url, cause ? cause : "no answer");
	return fail(connection,
		    "No manager answers at %s; start one with `deskbox serve`, or set DESKBOX_URL.",
		    url);
}

/* libwebsockets 4.1 cuts the host at its first colon before it looks for it in the certificate. */
static bool is_ipv6(const struct url *url)
{
	return strchr(url->host, ':') != NULL;
}

static bool certifies_address(struct lws *socket, const char *address)
{
	X509 *certificate = SSL_get0_peer_certificate(lws_get_ssl(socket));

	return certificate && X509_check_ip_asc(certificate, address, 0) == 1;
}

/* The library's own words for a certificate that it refuses are OpenSSL's bare error numbers. */
static const char *find_cause(struct lws *socket, const char *given)
{
	const SSL *tls = lws_get_ssl(socket);
	long verdict = tls ? SSL_get_verify_result(tls) : X509_V_OK;

	return verdict == X509_V_OK ? given : X509_verify_cert_error_string(verdict);
}

static int on_headers(struct connection *connection, struct lws *socket, unsigned char **cursor,
		      size_t room)
{
	AUTO_FREE char *value = must_format("Bearer %s", connection->endpoint->token);
	const struct url *url = &connection->endpoint->url;

	if (url->tls && is_ipv6(url) && !certifies_address(socket, url->host))
		return on_refusal(connection, 0, "the certificate is for another address");
	return lws_add_http_header_by_token(socket, WSI_TOKEN_HTTP_AUTHORIZATION,
					    (const unsigned char *)value, (int)strlen(value),
					    cursor, *cursor + room);
}

static int on_established(struct connection *connection, struct lws *socket)
{
	connection->established = true;
	if (connection->paused)
		lws_rx_flow_control(socket, false);
	lws_callback_on_writable(socket);
	return 0;
}

static int on_piece(struct connection *connection, struct lws *socket, const void *data,
		    size_t size)
{
	if (connection->input.size + connection->partial.size + size > INPUT_MAX ||
	    buffer_append(&connection->partial, data, size) < 0)
		return fail(connection, "The manager's answer is too large to hold.");
	if (lws_is_final_fragment(socket)) {
		queue_push(&connection->input, &connection->partial, lws_frame_is_binary(socket));
		timer_start(connection->delivery, 0);
	}
	return 0;
}

/* Each fragment is copied, since the library masks it in place and builds a header before it. */
static int on_writable(struct connection *connection, struct lws *socket)
{
	struct message *message = queue_first(&connection->output);
	uint8_t fragment[LWS_PRE + PIECE_SIZE];

	/* The library asks only when it holds nothing back itself. */
	if (!message) {
		connection->drained = true;
		timer_start(connection->delivery, 0);
		return 0;
	}

	size_t left = message->bytes.size;
	size_t size = left < PIECE_SIZE ? left : PIECE_SIZE;
	int flags = lws_write_ws_flags(message->binary ? LWS_WRITE_BINARY : LWS_WRITE_TEXT,
				       !message->begun, size == left);

	if (size > 0)
		memcpy(fragment + LWS_PRE, message->bytes.data, size);
	if (lws_write(socket, fragment + LWS_PRE, size, (enum lws_write_protocol)flags) < 0)
		return -1;

	if (size == left) {
		queue_drop_first(&connection->output);
	} else {
		message->begun = true;
		buffer_consume(&message->bytes, size);
		connection->output.size -= size;
	}
	lws_callback_on_writable(socket);
	return 0;
}

/* A close frame holds a status of two bytes, and then the reason. */
static int on_close_frame(struct connection *connection, const uint8_t *frame, size_t size)
{
	connection->end.is_normal =
		size >= 2 && (frame[0] << 8 | frame[1]) == LWS_CLOSE_STATUS_NORMAL;
	if (size <= 2)
		return fail(connection, "The manager closed the connection.");
	return fail(connection, "The manager closed the connection: %.*s.", (int)size - 2,
		    (const char *)frame + 2);
}

static int on_gone(struct connection *connection)
{
	if (!connection->established)
		return on_refusal(connection, 0, NULL);
	return fail(connection, "The manager closed the connection; its log may say why.");
}

static int on_event(struct lws *socket, enum lws_callback_reasons reason, void *user, void *in,
		    size_t size)
{
	struct connection *connection = socket ? lws_get_opaque_user_data(socket) : NULL;

	(void)user;
	if (!connection)
		return 0;

	switch (reason) {
	case LWS_CALLBACK_CLIENT_APPEND_HANDSHAKE_HEADER:
		return on_headers(connection, socket, in, size);
	case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
		return on_refusal(connection, lws_http_client_http_response(socket),
				  find_cause(socket, in));
	case LWS_CALLBACK_CLIENT_ESTABLISHED:
		return on_established(connection, socket);
	case LWS_CALLBACK_CLIENT_RECEIVE:
		return on_piece(connection, socket, in, size);
	case LWS_CALLBACK_CLIENT_WRITEABLE:
		return on_writable(connection, socket);
	case LWS_CALLBACK_WS_PEER_INITIATED_CLOSE:
		return on_close_frame(connection, in, size);
	case LWS_CALLBACK_CLIENT_CLOSED:
	case LWS_CALLBACK_WSI_DESTROY:
		return on_gone(connection);
	default:
		return 0;
	}
}

static struct lws_context *create_context(SSL_CTX *tls)
{
	static const struct lws_protocols protocols[] = {
		{
			.name = "deskbox",
			.callback = on_event,
			.rx_buffer_size = PIECE_SIZE,
			.tx_packet_size = LWS_PRE + PIECE_SIZE,
		},
		{ 0 },
	};
	/* A paused connection would not see the answer to a ping. */
	static const lws_retry_bo_t no_pings = { 0 };
	void *loops[] = { uv_default_loop() };
	struct lws_context_creation_info info = {
		.port = CONTEXT_PORT_NO_LISTEN,
		.protocols = protocols,
		.timeout_secs = HANDSHAKE_TIMEOUT_S,
		.pt_serv_buf_size = PIECE_SIZE,
		.fd_limit_per_thread = DESCRIPTORS_MAX,
		.provided_client_ssl_ctx = tls,
		.options =
			LWS_SERVER_OPTION_LIBUV | (tls ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0),
		.foreign_loops = loops,
		.retry_and_idle_policy = &no_pings,
		/* With NULL the library would obey http_proxy, and show that proxy the token. */
		.http_proxy_address = "",
	};

	lws_set_log_level(0, NULL);
	return lws_create_context(&info);
}

/*
 * Each kind is made for its first connection, and kept until the process exits. Reading the
 * system's certificates takes longer than all the rest of a command.
 */
static struct lws_context *find_library(bool needs_tls, struct fault *fault)
{
	static struct lws_context *libraries[2];
	SSL_CTX *tls = needs_tls ? trust_context(fault) : NULL;

	if (needs_tls && !tls)
		return NULL;
	if (!libraries[needs_tls] && !(libraries[needs_tls] = create_context(tls)))
		fault_format(
			fault, FAULT_INTERNAL,
			"libwebsockets did not start on libuv: install libwebsockets-evlib-uv.");
	return libraries[needs_tls];
}

static void start_handshake(struct connection *connection, const char *route)
{
	const struct url *url = &connection->endpoint->url;
	AUTO_FREE char *path = must_format("%s%s", url->prefix, route);
	struct lws_client_connect_info info = {
		.context = connection->library,
		.address = url->host,
		.port = url->port,
		.host = url->authority,
		.path = path,
		.alpn = "http/1.1",
		.opaque_user_data = connection,
		.pwsi = &connection->socket,
		/* A redirect would take the token along, wherever it led. */
		.ssl_connection = LCCSCF_HTTP_NO_FOLLOW_REDIRECT | (url->tls ? LCCSCF_USE_SSL : 0),
	};

	if (url->tls && is_ipv6(url))
		info.ssl_connection |= LCCSCF_SKIP_SERVER_CERT_HOSTNAME_CHECK;
	if (!lws_client_connect_via_info(&info))
		on_refusal(connection, 0, NULL);

	/* libwebsockets 4.1 arms its timers only when it next runs. */
	lws_cancel_service(connection->library);
}

struct connection *connection_new(const struct endpoint *endpoint, const char *route,
				  const struct connection_handler *handler, void *context)
{
	struct connection *connection = must_alloc(sizeof(*connection));

	connection->endpoint = endpoint;
	connection->handler = handler;
	connection->context = context;
	connection->delivery = timer_new(on_delivery, connection);
	STAILQ_INIT(&connection->input.messages);
	STAILQ_INIT(&connection->output.messages);

	struct fault fault;
	connection->library = find_library(endpoint->url.tls, &fault);
	if (connection->library)
		start_handshake(connection, route);
	else
		fail(connection, "%s", fault.message);
	return connection;
}

void connection_free(struct connection *connection)
{
	if (!connection)
		return;
	if (connection->socket) {
		lws_set_timeout(connection->socket, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_ASYNC);
		lws_cancel_service(connection->library);
		forget_socket(connection);
	}
	while (queue_first(&connection->input))
		queue_drop_first(&connection->input);
	while (queue_first(&connection->output))
		queue_drop_first(&connection->output);
	buffer_finish(&connection->partial);
	timer_free(connection->delivery);
	free(connection);
}

static bool is_open(const struct connection *connection)
{
	return connection->established && connection->socket;
}

void connection_send(struct connection *connection, struct buffer *message, bool binary)
{
	queue_push(&connection->output, message, binary);
	connection->drained = false;
	if (is_open(connection))
		lws_callback_on_writable(connection->socket);
}

size_t connection_queued_size(const struct connection *connection)
{
	return connection->output.size;
}

void connection_pause(struct connection *connection, bool paused)
{
	if (paused == connection->paused)
		return;
	connection->paused = paused;
	if (is_open(connection))
		lws_rx_flow_control(connection->socket, !paused);
	if (paused)
		return;

	/* The library may hold input that it has read already, and no event would bring it back. */
	if (is_open(connection))
		lws_cancel_service(connection->library);
	timer_start(connection->delivery, 0);
}
