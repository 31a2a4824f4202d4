#include "common/tcp.h"

#include <netinet/tcp.h>

#include "common/loop.h"
#include "common/own.h"

#define LISTEN_BACKLOG 1024
#define FAMILY_COUNT 2

/* A port that the kernel found free for IPv4 may be in use for IPv6. */
#define FREE_PORT_TRIES 8

/* With no descriptor to spare a listener stays readable, so it is left alone for a while. */
#define ACCEPT_RETRY_MS 100

struct attempt {
	struct tcp_target target;
	size_t next;
	int fd;
	struct watch *watch;
	struct timer *timer;
	int first_error;
	tcp_socket_fn *on_done;
	void *context;
};

struct door {
	struct tcp_listener *listener;
	int fd;
	struct watch *watch; /* NULL if this machine lacks the family. */
};

struct tcp_listener {
	uint16_t port;
	struct door doors[FAMILY_COUNT];
	struct timer *retry;
	bool paused;
	tcp_socket_fn *on_caller;
	void *context;
};

struct tcp_target tcp_target_loopback(uint16_t port)
{
	return (struct tcp_target){
		.count = FAMILY_COUNT,
		.addresses[0].v4 = { .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) },
		.addresses[1].v6 = { .sin6_family = AF_INET6,
				     .sin6_port = htons(port),
				     .sin6_addr = IN6ADDR_LOOPBACK_INIT },
	};
}

/* Accepted sockets inherit the option. */
static int open_socket(sa_family_t family)
{
	int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return fd;
}

static void finish_attempt(struct attempt *attempt, int fd)
{
	watch_free(attempt->watch);
	timer_free(attempt->timer);
	attempt->on_done(attempt->context, fd);
	free(attempt);
}

static void give_up_address(struct attempt *attempt, int error)
{
	if (attempt->first_error == 0)
		attempt->first_error = error;
	watch_free(take_ptr(&attempt->watch));
	close_fd(&attempt->fd);
	timer_start(attempt->timer, 0);
}

static void on_connected(void *context, int events)
{
	struct attempt *attempt = context;
	int error = 0;
	socklen_t size = sizeof(error);

	(void)events;
	if (getsockopt(attempt->fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0)
		error = errno;
	if (error == 0)
		finish_attempt(attempt, attempt->fd);
	else
		give_up_address(attempt, -error);
}

static int try_next_address(struct attempt *attempt)
{
	const struct sockaddr *address = &attempt->target.addresses[attempt->next++].any;

	int fd = open_socket(address->sa_family);
	if (fd < 0)
		return fd;
	attempt->fd = fd;
	if (connect(fd, address, sizeof(attempt->target.addresses[0])) < 0 && errno != EINPROGRESS)
		return -errno;
	attempt->watch = watch_new(fd, WATCH_WRITE, on_connected, attempt);
	timer_start(attempt->timer, TCP_DIAL_TIMEOUT_S * UINT64_C(1000));
	return attempt->watch ? 0 : -ENOMEM;
}

/* Either an address has had its time, or it is the next one's turn. */
static void on_attempt_timer(void *context)
{
	struct attempt *attempt = context;

	if (!attempt->watch && attempt->next == attempt->target.count) {
		finish_attempt(attempt, attempt->first_error ?: -EADDRNOTAVAIL);
		return;
	}

	int r = attempt->watch ? -ETIMEDOUT : try_next_address(attempt);
	if (r < 0)
		give_up_address(attempt, r);
}

void tcp_dial(const struct tcp_target *target, tcp_socket_fn *on_done, void *context)
{
	struct attempt *attempt = must_alloc(sizeof(*attempt));

	*attempt = (struct attempt){
		.target = *target,
		.fd = -1,
		.timer = timer_new(on_attempt_timer, attempt),
		.on_done = on_done,
		.context = context,
	};
	timer_start(attempt->timer, 0);
}

static void update_doors(void *context)
{
	const struct tcp_listener *listener = context;
	bool accepts = !listener->paused && !timer_is_running(listener->retry);

	for (size_t i = 0; i < FAMILY_COUNT; i++)
		if (listener->doors[i].watch)
			watch_set(listener->doors[i].watch, accepts ? WATCH_READ : 0);
}

static void on_knock(void *context, int events)
{
	const struct door *door = context;
	struct tcp_listener *listener = door->listener;

	(void)events;
	int fd = accept4(door->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd >= 0) {
		listener->on_caller(listener->context, fd);
	} else if (errno != EAGAIN && errno != ECONNABORTED) {
		timer_start(listener->retry, ACCEPT_RETRY_MS);
		update_doors(listener);
	}
}

/* Sets the listener's port, if that was 0. */
static int open_door(struct tcp_listener *listener, size_t index)
{
	struct tcp_target loopback = tcp_target_loopback(listener->port);
	struct sockaddr *address = &loopback.addresses[index].any;
	socklen_t size = sizeof(loopback.addresses[index]);
	struct door *door = &listener->doors[index];

	AUTO_CLOSE int fd = open_socket(address->sa_family);
	if (fd < 0)
		return take_fd(&fd);
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, address, size) < 0 || listen(fd, LISTEN_BACKLOG) < 0 ||
	    getsockname(fd, address, &size) < 0)
		return -errno;

	listener->port = ntohs(loopback.addresses[index].v4.sin_port);
	door->watch = watch_new(fd, WATCH_READ, on_knock, door);
	door->fd = take_fd(&fd);
	return door->watch ? 0 : -ENOMEM;
}

static void close_doors(struct tcp_listener *listener)
{
	for (size_t i = 0; i < FAMILY_COUNT; i++) {
		watch_free(take_ptr(&listener->doors[i].watch));
		close_fd(&listener->doors[i].fd);
	}
}

static int open_doors(struct tcp_listener *listener, uint16_t port)
{
	close_doors(listener);
	listener->port = port;

	int r = open_door(listener, 0);
	if (r < 0)
		return r;
	r = open_door(listener, 1);
	return r == -EAFNOSUPPORT || r == -EADDRNOTAVAIL ? 0 : r;
}

int tcp_listener_new(uint16_t port, tcp_socket_fn *on_caller, void *context,
		     struct tcp_listener **ret)
{
	struct tcp_listener *listener = must_alloc(sizeof(*listener));
	int r = -EADDRINUSE;

	*listener = (struct tcp_listener){
		.doors = { { .listener = listener, .fd = -1 }, { .listener = listener, .fd = -1 } },
		.retry = timer_new(update_doors, listener),
		.on_caller = on_caller,
		.context = context,
	};
	for (int tries = port == 0 ? FREE_PORT_TRIES : 1; tries > 0 && r == -EADDRINUSE; tries--)
		r = open_doors(listener, port);
	if (r < 0) {
		tcp_listener_free(listener);
		return r;
	}
	*ret = listener;
	return 0;
}

void tcp_listener_free(struct tcp_listener *listener)
{
	if (!listener)
		return;
	close_doors(listener);
	timer_free(listener->retry);
	free(listener);
}

uint16_t tcp_listener_port(const struct tcp_listener *listener)
{
	return listener->port;
}

void tcp_listener_pause(struct tcp_listener *listener, bool paused)
{
	listener->paused = paused;
	update_doors(listener);
}
