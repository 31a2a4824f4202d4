#include "proxy/gateway.h"

#include <sys/queue.h>
#include <sys/socket.h>

#include "common/own.h"
#include "proxy/connection.h"
#include "proxy/dns.h"

/* How many connections or queries one turn of the loop takes from a socket. */
#define BATCH_MAX 16

/* With no descriptor to spare a listener stays readable, so it is left alone for a while. */
#define ACCEPT_RETRY_MS 100

struct listener {
	SLIST_ENTRY(listener) link;
	struct proxy *proxy;
	int type;
	uint16_t port;
	int fd;
	struct watch *watch;
	struct timer *retry;
};

struct gateway {
	struct proxy *proxy;
	struct peer *keeper;
	struct gateway_ports *opened;
	SLIST_HEAD(, listener) listeners;
};

/* One call of gateway_serve. */
struct opening {
	struct gateway *gateway;
	unsigned int awaited;
	bool failed;
	struct fault fault;
	gateway_fn *on_done;
	void *context;
};

struct socket_request {
	struct opening *opening;
	int type;
	uint16_t port;
};

static void on_query(void *context, int events)
{
	struct listener *listener = context;
	uint8_t query[DNS_MESSAGE_MAX];
	uint8_t answer[DNS_MESSAGE_MAX];

	(void)events;
	for (int i = 0; i < BATCH_MAX; i++) {
		union socket_address sender;
		socklen_t sender_size = sizeof(sender);

		ssize_t size =
			recvfrom(listener->fd, query, sizeof(query), 0, &sender.any, &sender_size);
		if (size < 0)
			return;

		/* An answer that does not fit in the socket is lost, and the client asks again. */
		size_t answer_size = dns_answer(&listener->proxy->names, loop_now_ms(), query,
						(size_t)size, answer);
		if (answer_size > 0)
			sendto(listener->fd, answer, answer_size, 0, &sender.any, sender_size);
	}
}

static void on_retry(void *context)
{
	struct listener *listener = context;

	watch_set(listener->watch, WATCH_READ);
}

static void on_connection(void *context, int events)
{
	struct listener *listener = context;

	(void)events;
	for (int i = 0; i < BATCH_MAX; i++) {
		int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
			watch_set(listener->watch, 0);
			timer_start(listener->retry, ACCEPT_RETRY_MS);
		}
		if (fd < 0)
			return;
		connection_accept(listener->proxy, fd);
	}
}

static bool is_served(const struct gateway *gateway, int type, uint16_t port)
{
	const struct listener *listener;

	for (listener = SLIST_FIRST(&gateway->listeners); listener;
	     listener = SLIST_NEXT(listener, link))
		if (listener->type == type && listener->port == port)
			return true;
	return false;
}

static void mark(struct gateway_ports *ports, uint16_t port)
{
	ports->bits[port / 8] |= (uint8_t)(1U << port % 8);
}

/* Takes *fd, unless another request for the same port was answered first. */
static int add_listener(struct gateway *gateway, int type, uint16_t port, int *fd)
{
	if (is_served(gateway, type, port))
		return 0;

	AUTO_FREE struct listener *listener = must_alloc(sizeof(*listener));
	listener->watch =
		watch_new(*fd, WATCH_READ, type == SOCK_DGRAM ? on_query : on_connection, listener);
	if (!listener->watch)
		return -EBADF;

	listener->proxy = gateway->proxy;
	listener->type = type;
	listener->port = port;
	listener->fd = take_fd(fd);
	listener->retry = timer_new(on_retry, listener);
	SLIST_INSERT_HEAD(&gateway->listeners, listener, link);
	listener = NULL;
	if (type == SOCK_STREAM)
		mark(gateway->opened, port);
	return 0;
}

static void opening_release(struct opening *opening)
{
	if (--opening->awaited > 0)
		return;
	opening->on_done(opening->failed ? &opening->fault : NULL, opening->context);
	free(opening);
}

static void on_socket(struct peer_answer *answer, void *context)
{
	AUTO_FREE struct socket_request *request = context;
	struct opening *opening = request->opening;

	if (answer->fault) {
		opening->failed = true;
		opening->fault = *answer->fault;
	} else if (add_listener(opening->gateway, request->type, request->port, &answer->fd) < 0) {
		opening->failed = true;
		fault_format(&opening->fault, FAULT_INTERNAL,
			     "The keeper gave the proxy no socket for port %u.", request->port);
	}
	opening_release(opening);
}

static void ask_for_socket(struct opening *opening, int type, uint16_t port)
{
	if (is_served(opening->gateway, type, port))
		return;

	struct socket_request *context = must_alloc(sizeof(*context));
	const struct peer_request request = {
		.method = "gateway.listen",
		.params = json_pack("{ss si}", "protocol", type == SOCK_DGRAM ? "udp" : "tcp",
				    "port", port),
		.on_answer = on_socket,
		.context = context,
	};

	*context = (struct socket_request){ opening, type, port };
	opening->awaited++;
	peer_ask(opening->gateway->keeper, &request);
}

struct gateway *gateway_new(struct proxy *proxy, struct peer *keeper, struct gateway_ports *opened)
{
	struct gateway *gateway = must_alloc(sizeof(*gateway));

	gateway->proxy = proxy;
	gateway->keeper = keeper;
	gateway->opened = opened;
	return gateway;
}

void gateway_serve(struct gateway *gateway, const struct policy *policy, gateway_fn *on_done,
		   void *context)
{
	struct opening *opening = must_alloc(sizeof(*opening));
	struct gateway_ports wanted = *gateway->opened;

	mark(&wanted, PORT_DNS);
	mark(&wanted, PORT_HTTP);
	mark(&wanted, PORT_HTTPS);
	for (size_t i = 0; i < policy->port_count; i++)
		mark(&wanted, policy->ports[i]);

	opening->gateway = gateway;
	opening->awaited = 1;
	opening->on_done = on_done;
	opening->context = context;

	ask_for_socket(opening, SOCK_DGRAM, PORT_DNS);
	for (unsigned int port = 1; port <= UINT16_MAX; port++)
		if (wanted.bits[port / 8] & 1U << port % 8)
			ask_for_socket(opening, SOCK_STREAM, (uint16_t)port);
	opening_release(opening);
}
