#include "manager/server.h"

#include <string.h>
#include <uv.h>

#include "common/loop.h"
#include "common/own.h"
#include "common/percent.h"
#include "common/text.h"
#include "manager/address.h"
#include "manager/doorway.h"
#include "manager/http.h"
#include "manager/metrics.h"
#include "manager/stranger.h"
#include "manager/websocket.h"
#include "manager/wire.h"

#define HEADERS_SIZE_MAX (16 * KIB)
#define SILENCE_TIMEOUT_S 10
#define RECEIVE_SIZE (64 * KIB)

_Static_assert(RECEIVE_SIZE >= TLS_RECORD_MAX && SERVER_PIECE_SIZE >= TLS_RECORD_MAX,
	       "the rest of a record would wake nobody");

static struct {
	const struct route_policy *policy;
	struct lws_context *context;
	struct lws_vhost *vhost;
} server;

struct connection {
	int fd;
	enum arrival_port port;
	struct wire wire;
	struct stranger stranger;
	struct timer *head_deadline; /* The library's own is no match for a byte now and then. */

	bool is_closed;

	/* What it has become: one or the other. */
	struct http *http;
	struct websocket *websocket;
};

void server_close_after(struct lws *wsi, int seconds)
{
	lws_set_timeout(wsi, PENDING_TIMEOUT_USER_OK, seconds > 0 ? seconds : LWS_TO_KILL_ASYNC);

	/* libwebsockets 4.1 arms its timers only when it next runs. */
	lws_cancel_service(server.context);
}

/* Returns the header, to be freed, or NULL if it was not sent. */
static char *copy_header(struct lws *wsi, enum lws_token_indexes token)
{
	int length = lws_hdr_total_length(wsi, token);
	if (length <= 0)
		return NULL;

	char *text = must_alloc((size_t)length + 1);
	if (lws_hdr_copy(wsi, text, length + 1, token) < 0)
		text[0] = '\0';
	return text;
}

static char *copy_decoded(const char *text)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	return percent_decode(&bytes, text) < 0 ? NULL : must_strdup((const char *)bytes.data);
}

/* The library has undone only the second encoding: see arrival.h. */
char *server_copy_query_value(struct lws *wsi, const char *name_and_equals)
{
	char argument[HEADERS_SIZE_MAX];

	for (int i = 0; lws_hdr_copy_fragment(wsi, argument, sizeof(argument),
					      WSI_TOKEN_HTTP_URI_ARGS, i) >= 0;
	     i++)
		if (text_after(argument, name_and_equals))
			return copy_decoded(text_after(argument, name_and_equals));
	return NULL;
}

static enum route_verb verb_of(struct lws *wsi, char **ret_path)
{
	static const struct {
		enum lws_token_indexes token;
		enum route_verb verb;
	} verbs[] = {
		{ WSI_TOKEN_GET_URI, VERB_GET },      { WSI_TOKEN_POST_URI, VERB_POST },
		{ WSI_TOKEN_HEAD_URI, VERB_HEAD },    { WSI_TOKEN_OPTIONS_URI, VERB_OPTIONS },
		{ WSI_TOKEN_PUT_URI, VERB_PUT },      { WSI_TOKEN_PATCH_URI, VERB_OTHER },
		{ WSI_TOKEN_DELETE_URI, VERB_OTHER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if ((*ret_path = copy_header(wsi, verbs[i].token)))
			return verbs[i].verb;
	*ret_path = must_strdup("");
	return VERB_OTHER;
}

static enum route_verb route_connection(struct lws *wsi, bool upgrade, struct route *ret)
{
	const struct connection *connection = lws_get_opaque_user_data(wsi);
	AUTO_FREE char *path = NULL;
	AUTO_FREE char *ticket = server_copy_query_value(wsi, "ticket=");
	AUTO_FREE char *accept = server_copy_query_value(wsi, "accept=");
	AUTO_FREE char *half_close = server_copy_query_value(wsi, "half_close=");
	AUTO_FREE char *host = copy_header(wsi, WSI_TOKEN_HOST);
	AUTO_FREE char *origin = copy_header(wsi, WSI_TOKEN_ORIGIN);
	AUTO_FREE char *authorization = copy_header(wsi, WSI_TOKEN_HTTP_AUTHORIZATION);
	char local_host[ADDRESS_HOST_SIZE] = "localhost";
	union address local;
	enum route_verb verb = verb_of(wsi, &path);

	if (upgrade)
		verb = verb == VERB_GET ? VERB_UPGRADE : VERB_OTHER;
	if (address_of_socket(lws_get_socket_fd(wsi), &local) == 0)
		address_format_host(&local, local_host);

	const struct route_request request = {
		verb,
		path,
		ticket,
		host,
		origin,
		authorization,
		local_host,
		accept,
		half_close,
		.is_tls = connection->wire.tls != NULL,
		.came_to_tls_port = connection->port == ARRIVAL_TLS,
	};
	route_decide(server.policy, &request, ret);
	if (upgrade && route_is_granted(ret) && !doorway_restock())
		(void)route_refuse(ret, 503, FAULT_CAPACITY,
				   "The manager has run out of file descriptors; close connections "
				   "or destroy sessions, for which a POST still works.");
	return verb;
}

static void close_now(void *wsi)
{
	server_close_after(wsi, 0);
}

static int on_request(struct lws *wsi, struct connection *connection)
{
	struct route route;
	enum route_verb verb = route_connection(wsi, false, &route);

	timer_stop(connection->head_deadline);
	if (route_is_granted(&route))
		stranger_remove(&connection->stranger);
	connection->http = http_new(wsi, server.policy, &route, verb);
	return 0;
}

/* An upgrade to HTTP/2 would let a WebSocket past this check. */
static int on_upgrade(struct lws *wsi, const char *protocol)
{
	struct route route;

	route_connection(wsi, true, &route);
	if (strcasecmp(protocol, "websocket") != 0)
		(void)route_refuse(&route, 400, FAULT_INVALID_REQUEST,
				   "The only upgrade is to a WebSocket; use HTTP/1.1.");
	if (route.kind != ROUTE_REFUSED)
		return 0;
	http_refuse_upgrade(wsi, &route);
	return -1;
}

/* The headers are still there, so this rests on no earlier check. */
static int on_established(struct lws *wsi, struct connection *connection)
{
	static const struct websocket_service *const services[] = {
		[ROUTE_RPC] = &websocket_rpc,
		[ROUTE_VNC] = &websocket_vnc,
		[ROUTE_PORT] = &websocket_port,
		[ROUTE_CDP] = &websocket_cdp,
	};
	struct route route;

	route_connection(wsi, true, &route);
	if (route.kind == ROUTE_REFUSED)
		metrics_count_refusal(route.status);
	if (route.kind >= ARRAY_SIZE(services) || !services[route.kind] ||
	    !masking_upgrade(&connection->wire.masking))
		return -1;
	timer_stop(connection->head_deadline);
	stranger_remove(&connection->stranger);
	connection->websocket = websocket_new(wsi, services[route.kind], &route);
	return 0;
}

static void stop_serving(struct connection *connection)
{
	connection->is_closed = true;
	stranger_remove(&connection->stranger);
	timer_free(take_ptr(&connection->head_deadline));
	http_free(take_ptr(&connection->http));
	websocket_free(take_ptr(&connection->websocket));
}

static void connection_free(struct connection *connection)
{
	stop_serving(connection);
	wire_detach(connection->fd, &connection->wire);
	tls_free(connection->wire.tls);
	free(connection);
}

/* The socket is still open, and keeps its wire, so that nothing can go out in the clear. */
static int on_closed(struct lws *wsi, struct connection *connection)
{
	stop_serving(connection);
	if (connection->wire.tls && !lws_partial_buffered(wsi))
		tls_say_goodbye(connection->wire.tls);
	return 0;
}

static int on_destroyed(struct lws *wsi, struct connection *connection)
{
	lws_set_opaque_user_data(wsi, NULL);
	connection_free(connection);
	return 0;
}

static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
		    size_t size)
{
	struct connection *connection = wsi ? lws_get_opaque_user_data(wsi) : NULL;
	struct http *http = connection ? connection->http : NULL;
	struct websocket *websocket = connection ? connection->websocket : NULL;
	bool is_new = connection && !http && !websocket && !connection->is_closed;

	(void)user;
	switch (reason) {
	case LWS_CALLBACK_HTTP:
		return is_new ? on_request(wsi, connection) : -1;
	case LWS_CALLBACK_HTTP_BODY:
		return http ? http_on_body(http, in, size) : -1;
	case LWS_CALLBACK_HTTP_BODY_COMPLETION:
		return http ? http_on_body_end(http) : -1;
	case LWS_CALLBACK_HTTP_WRITEABLE:
		return http ? http_on_writable(http) : 0;
	case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
		return is_new ? on_upgrade(wsi, in) : -1;
	case LWS_CALLBACK_ESTABLISHED:
		return is_new ? on_established(wsi, connection) : -1;
	case LWS_CALLBACK_RECEIVE:
		return websocket ? websocket_on_receive(websocket, in, size) : -1;
	case LWS_CALLBACK_RECEIVE_PONG:
		return websocket ? websocket_on_pong(websocket) : 0;
	case LWS_CALLBACK_SERVER_WRITEABLE:
		return websocket ? websocket_on_writable(websocket) : 0;
	case LWS_CALLBACK_CLOSED:
	case LWS_CALLBACK_CLOSED_HTTP:
		return connection ? on_closed(wsi, connection) : 0;
	case LWS_CALLBACK_WSI_DESTROY:
		return connection ? on_destroyed(wsi, connection) : 0;
	case LWS_CALLBACK_RAW_ADOPT: /* What the library makes of CONNECT. */
	case LWS_CALLBACK_RAW_RX:
		return -1;
	default:
		return 0;
	}
}

/* What came in one record with the request line has left the socket, and so raises no event. */
static void hand_over_unread(struct lws *wsi, const struct connection *connection)
{
	struct lws_pollfd readable = { connection->fd, LWS_POLLIN, LWS_POLLIN };

	if (connection->wire.tls && tls_has_unread(connection->wire.tls))
		lws_service_fd(lws_get_context(wsi), &readable);
}

static void on_request_line(int fd, enum arrival_port port, struct ssl_st *tls,
			    const struct buffer *line)
{
	struct connection *connection = must_alloc(sizeof(*connection));

	connection->fd = fd;
	connection->port = port;
	connection->wire.tls = tls;
	wire_attach(fd, &connection->wire);

	struct lws *wsi = lws_adopt_socket_vhost_readbuf(server.vhost, fd, (const char *)line->data,
							 line->size);
	if (!wsi) {
		connection_free(connection);
	} else {
		lws_set_opaque_user_data(wsi, connection);
		stranger_add(&connection->stranger, close_now, wsi);
		connection->head_deadline = timer_new(close_now, wsi);
		timer_start(connection->head_deadline, SILENCE_TIMEOUT_S * UINT64_C(1000));
		hand_over_unread(wsi, connection);
	}
	lws_cancel_service(server.context);
}

int server_init(const struct route_policy *policy, struct fault *fault)
{
	/* Viewers may ask for the subprotocol "binary". With none, the first one serves. */
	static const struct lws_protocols protocols[] = {
		{ .name = "binary",
		  .callback = on_event,
		  .rx_buffer_size = RECEIVE_SIZE,
		  .tx_packet_size = SERVER_PIECE_SIZE + 64 },
		{ 0 },
	};
	/* A blocking client answers no ping between its calls, so TCP finds the dead ones. */
	static const lws_retry_bo_t no_pings = { 0 };
	void *loops[] = { uv_default_loop() };
	const struct lws_context_creation_info info = {
		.port = CONTEXT_PORT_NO_LISTEN_SERVER,
		.protocols = protocols,
		.options = LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_EXPLICIT_VHOSTS,
		.foreign_loops = loops,
		.pcontext = &server.context,
		.pt_serv_buf_size = SERVER_PIECE_SIZE,
		.max_http_header_data = HEADERS_SIZE_MAX,
		.timeout_secs = SILENCE_TIMEOUT_S,
		.timeout_secs_ah_idle = SILENCE_TIMEOUT_S,
		.retry_and_idle_policy = &no_pings,
	};

	/* Its lines would quote what clients send. */
	lws_set_log_level(0, NULL);

	server.policy = policy;
	server.context = lws_create_context(&info);
	server.vhost = server.context ? lws_create_vhost(server.context, &info) : NULL;
	if (!server.vhost)
		return fault_set(
			fault, FAULT_INTERNAL,
			"libwebsockets did not start on libuv: install libwebsockets-evlib-uv.");
	return 0;
}

/* We accept for ourselves: the library has no cap, and may bind more widely than it was asked. */
void server_accept(int plain_fd, int tls_fd)
{
	doorway_open(plain_fd, tls_fd, on_request_line);
}

void server_stop(void)
{
	doorway_close();
	if (server.context)
		lws_context_destroy(server.context);
}

/* On a loop that is not its own, the library frees itself in a second call. */
void server_finish(void)
{
	if (server.context)
		lws_context_destroy(server.context);
}
