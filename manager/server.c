#include "manager/server.h"

#include <netinet/tcp.h>
#include <string.h>
#include <uv.h>

#include "common/loop.h"
#include "common/own.h"
#include "common/percent.h"
#include "common/text.h"
#include "manager/address.h"
#include "manager/arrival.h"
#include "manager/http.h"
#include "manager/websocket.h"

#define HEADERS_SIZE_MAX (16 * KIB)
#define SILENCE_TIMEOUT_S 10
#define ACCEPT_RETRY_MS 100
#define KEEPALIVE_IDLE_S 300

static struct {
	const struct route_policy *policy;
	struct lws_context *context;
	struct lws_vhost *vhost;
	int listener_fd;
	struct watch *listener;
	struct timer *accept_retry;
	size_t connection_count;
} server;

/* What a connection has become: one or the other. */
struct connection {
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
		verb, path, ticket, host, origin, authorization, local_host, accept, half_close,
	};
	route_decide(server.policy, &request, ret);
	return verb;
}

static struct connection *connection_new(struct lws *wsi)
{
	struct connection *connection = must_alloc(sizeof(*connection));

	lws_set_opaque_user_data(wsi, connection);
	return connection;
}

static int on_request(struct lws *wsi)
{
	struct route route;
	enum route_verb verb = route_connection(wsi, false, &route);

	connection_new(wsi)->http = http_new(wsi, server.policy, &route, verb);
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
static int on_established(struct lws *wsi)
{
	static const struct websocket_service *const services[] = {
		[ROUTE_RPC] = &websocket_rpc,
		[ROUTE_VNC] = &websocket_vnc,
		[ROUTE_PORT] = &websocket_port,
		[ROUTE_CDP] = &websocket_cdp,
	};
	struct route route;

	route_connection(wsi, true, &route);
	if (route.kind >= ARRAY_SIZE(services) || !services[route.kind])
		return -1;
	connection_new(wsi)->websocket = websocket_new(wsi, services[route.kind], &route);
	return 0;
}

static int on_closed(struct lws *wsi)
{
	AUTO_FREE struct connection *connection = lws_get_opaque_user_data(wsi);

	if (connection) {
		lws_set_opaque_user_data(wsi, NULL);
		http_free(connection->http);
		websocket_free(connection->websocket);
	}
	return 0;
}

static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
		    size_t size)
{
	const struct connection *connection = wsi ? lws_get_opaque_user_data(wsi) : NULL;
	struct http *http = connection ? connection->http : NULL;
	struct websocket *websocket = connection ? connection->websocket : NULL;

	(void)user;
	switch (reason) {
	case LWS_CALLBACK_HTTP:
		return connection ? -1 : on_request(wsi);
	case LWS_CALLBACK_HTTP_BODY:
		return http ? http_on_body(http, in, size) : -1;
	case LWS_CALLBACK_HTTP_BODY_COMPLETION:
		return http ? http_on_body_end(http) : -1;
	case LWS_CALLBACK_HTTP_WRITEABLE:
		return http ? http_on_writable(http) : 0;
	case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
		return connection ? -1 : on_upgrade(wsi, in);
	case LWS_CALLBACK_ESTABLISHED:
		return on_established(wsi);
	case LWS_CALLBACK_RECEIVE:
		return websocket ? websocket_on_receive(websocket, in, size) : -1;
	case LWS_CALLBACK_RECEIVE_PONG:
		return websocket ? websocket_on_pong(websocket) : 0;
	case LWS_CALLBACK_SERVER_WRITEABLE:
		return websocket ? websocket_on_writable(websocket) : 0;
	case LWS_CALLBACK_CLOSED:
	case LWS_CALLBACK_CLOSED_HTTP:
		return on_closed(wsi);
	case LWS_CALLBACK_RAW_ADOPT: /* What the library makes of CONNECT. */
	case LWS_CALLBACK_RAW_RX:
		return -1;
	case LWS_CALLBACK_WSI_CREATE:
		server.connection_count++;
		return 0;
	case LWS_CALLBACK_WSI_DESTROY:
		server.connection_count--;
		return on_closed(wsi);
	default:
		return 0;
	}
}

static void on_accept_retry(void *context)
{
	(void)context;
	watch_set(server.listener, WATCH_READ);
}

static void on_request_line(int fd, const struct buffer *line)
{
	lws_adopt_socket_vhost_readbuf(server.vhost, fd, (const char *)line->data, line->size);
	lws_cancel_service(server.context);
}

/* We accept for ourselves: the library has no cap, and may bind more widely than it was asked. */
static void on_listener_ready(void *context, int events)
{
	AUTO_CLOSE int fd = accept4(server.listener_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	const int yes = 1, idle_s = KEEPALIVE_IDLE_S;

	(void)context;
	(void)events;
	if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
		watch_set(server.listener, 0);
		timer_start(server.accept_retry, ACCEPT_RETRY_MS);
	}
	if (fd < 0 || server.connection_count + arrival_count() >= SERVER_CONNECTIONS_MAX)
		return;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &yes, sizeof(yes));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle_s, sizeof(idle_s));
	arrival_start(take_fd(&fd), on_request_line);
}

int server_init(const struct route_policy *policy, struct fault *fault)
{
	/* Viewers may ask for the subprotocol "binary". With none, the first one serves. */
	static const struct lws_protocols protocols[] = {
		{ .name = "binary",
		  .callback = on_event,
		  .rx_buffer_size = 64 * KIB,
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
		.uid = -1,
		.gid = -1,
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

void server_accept(int listener_fd)
{
	server.listener_fd = listener_fd;
	server.accept_retry = timer_new(on_accept_retry, NULL);
	server.listener = watch_new(listener_fd, WATCH_READ, on_listener_ready, NULL);
}

void server_stop(void)
{
	watch_free(take_ptr(&server.listener));
	timer_free(take_ptr(&server.accept_retry));
	arrival_close_all();
	if (server.context)
		lws_context_destroy(server.context);
}

/* On a loop that is not its own, the library frees itself in a second call. */
void server_finish(void)
{
	if (server.context)
		lws_context_destroy(server.context);
}
