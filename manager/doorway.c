#include "manager/doorway.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "common/log.h"
#include "common/own.h"
#include "manager/stranger.h"

#define SPARES_MAX 8
#define RETRY_MS 100
#define COMPLAINT_INTERVAL_MS 60000
#define KEEPALIVE_IDLE_S 300

struct listener {
	int fd;
	enum arrival_port port;
	struct watch *watch;
	struct timer *retry;
};

static struct {
	struct listener plain, tls;
	arrival_fn *on_line;
	int spares[SPARES_MAX];
	size_t spare_count;
	uint64_t quiet_until_ms;
} doorway;

bool doorway_restock(void)
{
	while (doorway.plain.watch && doorway.spare_count < SPARES_MAX) {
		int fd = fcntl(doorway.plain.fd, F_DUPFD_CLOEXEC, 0);
		if (fd < 0)
			return false;
		doorway.spares[doorway.spare_count++] = fd;
	}
	return true;
}

static void complain(int error)
{
	if (loop_now_ms() < doorway.quiet_until_ms)
		return;
	doorway.quiet_until_ms = loop_now_ms() + COMPLAINT_INTERVAL_MS;
	log_errno(error, "Cannot take more connections for now");
}

static int accept_next(int listener_fd)
{
	(void)doorway_restock();
	for (;;) {
		int fd = accept4(listener_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		int error = -errno;

		if (fd >= 0 || error == -EAGAIN || error == -ECONNABORTED)
			return fd >= 0 ? fd : -EAGAIN;
		complain(error);
		if ((error != -EMFILE && error != -ENFILE) || doorway.spare_count == 0)
			return error;
		close(doorway.spares[--doorway.spare_count]);
	}
}

static void on_retry(void *context)
{
	struct listener *listener = context;

	watch_set(listener->watch, WATCH_READ);
}

static void on_listener_ready(void *context, int events)
{
	struct listener *listener = context;
	const int yes = 1, idle_s = KEEPALIVE_IDLE_S;

	(void)events;
	int fd = accept_next(listener->fd);
	if (fd < 0 && fd != -EAGAIN) {
		stranger_evict_oldest();
		watch_set(listener->watch, 0);
		timer_start(listener->retry, RETRY_MS);
	}
	if (fd < 0)
		return;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &yes, sizeof(yes));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle_s, sizeof(idle_s));
	arrival_start(fd, listener->port, doorway.on_line);
}

static void listener_init(struct listener *listener, int fd, enum arrival_port port)
{
	listener->fd = fd;
	listener->port = port;
	listener->retry = timer_new(on_retry, listener);
	listener->watch = watch_new(fd, WATCH_READ, on_listener_ready, listener);
}

static void listener_finish(struct listener *listener)
{
	watch_free(take_ptr(&listener->watch));
	timer_free(take_ptr(&listener->retry));
}

void doorway_open(int plain_fd, int tls_fd, arrival_fn *on_line)
{
	doorway.on_line = on_line;
	listener_init(&doorway.plain, plain_fd, ARRIVAL_PLAIN);
	if (tls_fd >= 0)
		listener_init(&doorway.tls, tls_fd, ARRIVAL_TLS);
	(void)doorway_restock();
}

void doorway_close(void)
{
	listener_finish(&doorway.plain);
	listener_finish(&doorway.tls);
	while (doorway.spare_count > 0)
		close(doorway.spares[--doorway.spare_count]);
	arrival_close_all();
}
