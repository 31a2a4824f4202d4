#include "clients/cli/connection.h"

#include <libwebsockets.h>
#include <string.h>
#include <sys/queue.h>

#include "common/limits.h"
#include "common/own.h"

#define PIECE_SIZE (64 * KIB)
#define HANDSHAKE_TIMEOUT_S 15

/* The manager's messages that have been read and not yet asked for. Base64 can swell an answer. */
#define INPUT_MAX (2 * MESSAGE_MAX)

/* Otherwise the library fills in tables as long as the limit on open files. */
#define DESCRIPTORS_MAX 16

struct message {
	STAILQ_ENTRY(message) link;
	struct buffer bytes;
	bool binary;
};

struct connection {
	const struct endpoint *endpoint;
	struct lws_context *context;
	struct lws *socket; /* Only while it is established. */

	bool failed;
	struct fault fault;

	const struct buffer *output; /* NULL unless a message is on its way. */
	size_t output_sent;
	bool output_binary;

	struct buffer partial;
	STAILQ_HEAD(, message) input;
	size_t input_size;
};

/* Keeps the first cause, and returns what tells libwebsockets to close. */
__attribute__((format(printf, 2, 3))) static int fail(struct connection *connection,
						      const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!connection->failed)
		fault_vformat(&connection->fault, FAULT_INTERNAL, format, arguments);
	va_end(arguments);
	connection->failed = true;
	connection->socket = NULL;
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
	if (status != 0)
		return fail(connection,
			    "%s answered with HTTP status %u instead of a WebSocket; check that it "
			    "is the URL that `deskbox serve` printed.",
			    url, status);
	if (connection->endpoint->url.tls)
		return fail(
			connection,
			"Cannot connect to %s (%s); check that a manager is there, and that "
			"SSL_CERT_FILE names its certificate's issuer if that is a private one.",
			url, cause ? cause : "no answer");
	return fail(connection,
		    "No manager answers at %s; start one with `deskbox serve`, or set DESKBOX_URL.",
		    url);
}

static int on_headers(struct connection *connection, struct lws *socket, unsigned char **cursor,
		      size_t room)
{
	AUTO_FREE char *value = must_format("Bearer %s", connection->endpoint->token);

	return lws_add_http_header_by_token(socket, WSI_TOKEN_HTTP_AUTHORIZATION,
					    (const unsigned char *)value, (int)strlen(value),
					    cursor, *cursor + room);
}

static int on_piece(struct connection *connection, struct lws *socket, const void *data,
		    size_t size)
{
	connection->input_size += size;
	if (connection->input_size > INPUT_MAX ||
	    buffer_append(&connection->partial, data, size) < 0)
		return fail(connection, "The manager's answer is too large to hold.");
	if (!lws_is_final_fragment(socket))
		return 0;

	struct message *message = must_alloc(sizeof(*message));
	message->bytes = buffer_take(&connection->partial);
	message->binary = lws_frame_is_binary(socket);
	STAILQ_INSERT_TAIL(&connection->input, message, link);
	return 0;
}

/* Each fragment is copied, since the library masks it in place and builds a header before it. */
static int on_writable(struct connection *connection, struct lws *socket)
{
	uint8_t fragment[LWS_PRE + PIECE_SIZE];

	if (!connection->output)
		return 0;

	size_t left = connection->output->size - connection->output_sent;
	size_t size = left < PIECE_SIZE ? left : PIECE_SIZE;
	int flags =
		lws_write_ws_flags(connection->output_binary ? LWS_WRITE_BINARY : LWS_WRITE_TEXT,
				   connection->output_sent == 0, size == left);

	memcpy(fragment + LWS_PRE, connection->output->data + connection->output_sent, size);
	if (lws_write(socket, fragment + LWS_PRE, size, (enum lws_write_protocol)flags) < 0)
		return -1;

	connection->output_sent += size;
	if (size == left)
		connection->output = NULL;
	else
		lws_callback_on_writable(socket);
	return 0;
}

static int on_event(struct lws *socket, enum lws_callback_reasons reason, void *user, void *in,
		    size_t size)
{
	struct connection *connection = user;

	switch (reason) {
	case LWS_CALLBACK_CLIENT_APPEND_HANDSHAKE_HEADER:
		return on_headers(connection, socket, in, size);
	case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
		return on_refusal(connection, lws_http_client_http_response(socket), in);
	case LWS_CALLBACK_CLIENT_ESTABLISHED:
		connection->socket = socket;
		return 0;
	case LWS_CALLBACK_CLIENT_RECEIVE:
		return on_piece(connection, socket, in, size);
	case LWS_CALLBACK_CLIENT_WRITEABLE:
		return on_writable(connection, socket);
	case LWS_CALLBACK_CLIENT_CLOSED:
		return fail(connection, "The manager closed the connection before it answered; "
					"its log may say why.");
	default:
		return 0;
	}
}

static struct lws_context *create_context(bool tls)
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
	struct lws_context_creation_info info = {
		.port = CONTEXT_PORT_NO_LISTEN,
		.protocols = protocols,
		.uid = -1,
		.gid = -1,
		.timeout_secs = HANDSHAKE_TIMEOUT_S,
		.pt_serv_buf_size = PIECE_SIZE,
		.fd_limit_per_thread = DESCRIPTORS_MAX,
		/* Reading the system's certificates takes longer than all the rest of a command. */
		.options = tls ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0,
		/* With NULL the library would obey http_proxy, and show that proxy the token. */
		.http_proxy_address = "",
	};

	lws_set_log_level(0, NULL);
	return lws_create_context(&info);
}

static void start_handshake(struct connection *connection, const char *route)
{
	const struct url *url = &connection->endpoint->url;
	AUTO_FREE char *path = must_format("%s%s", url->prefix, route);
	struct lws_client_connect_info info = {
		.context = connection->context,
		.address = url->host,
		.port = url->port,
		.host = url->authority,
		.path = path,
		.alpn = "http/1.1",
		.userdata = connection,
		/* A redirect would take the token along, wherever it led. */
		.ssl_connection = LCCSCF_HTTP_NO_FOLLOW_REDIRECT | (url->tls ? LCCSCF_USE_SSL : 0),
	};

	if (!lws_client_connect_via_info(&info))
		on_refusal(connection, 0, NULL);
}

/* Waits for one round of events, unless the connection has failed. */
static int advance(struct connection *connection, struct fault *fault)
{
	if (connection->failed) {
		*fault = connection->fault;
		return -ECONNRESET;
	}
	if (lws_service(connection->context, 0) < 0)
		fail(connection, "Waiting for the manager failed.");
	return 0;
}

int connection_open(const struct endpoint *endpoint, const char *route, struct connection **ret,
		    struct fault *fault)
{
	struct connection *connection = must_alloc(sizeof(*connection));
	int r = 0;

	connection->endpoint = endpoint;
	STAILQ_INIT(&connection->input);
	connection->context = create_context(endpoint->url.tls);
	if (connection->context)
		start_handshake(connection, route);
	else
		fail(connection, "libwebsockets could not start.");

	while (r == 0 && !connection->socket)
		r = advance(connection, fault);
	if (r < 0) {
		connection_free(connection);
		return r;
	}
	*ret = connection;
	return 0;
}

static struct buffer take_first_message(struct connection *connection)
{
	AUTO_FREE struct message *message = STAILQ_FIRST(&connection->input);

	STAILQ_REMOVE_HEAD(&connection->input, link);
	connection->input_size -= message->bytes.size;
	return message->bytes;
}

void connection_free(struct connection *connection)
{
	if (!connection)
		return;
	if (connection->context)
		lws_context_destroy(connection->context);
	while (!STAILQ_EMPTY(&connection->input)) {
		struct buffer unread = take_first_message(connection);

		buffer_finish(&unread);
	}
	buffer_finish(&connection->partial);
	free(connection);
}

int connection_send(struct connection *connection, const struct buffer *message, bool binary,
		    struct fault *fault)
{
	int r = 0;

	connection->output = message;
	connection->output_sent = 0;
	connection->output_binary = binary;
	if (connection->socket)
		lws_callback_on_writable(connection->socket);

	while (r == 0 && connection->output)
		r = advance(connection, fault);
	connection->output = NULL;
	return r;
}

int connection_receive(struct connection *connection, struct buffer *ret, bool *ret_binary,
		       struct fault *fault)
{
	while (STAILQ_EMPTY(&connection->input)) {
		int r = advance(connection, fault);
		if (r < 0)
			return r;
	}
	*ret_binary = STAILQ_FIRST(&connection->input)->binary;
	*ret = take_first_message(connection);
	return 0;
}
