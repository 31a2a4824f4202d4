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

static struct {
	int listener_fd;
	struct watch *listener;
	struct timer *retry;
	arrival_fn *on_line;
	int spares[SPARES_MAX];
	size_t spare_count;
	uint64_t quiet_until_ms;
} doorway;

bool doorway_restock(void)
{
	while (doorway.listener && doorway.spare_count < SPARES_MAX) {
		int fd = fcntl(doorway.listener_fd, F_DUPFD_CLOEXEC, 0);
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

static int accept_next(void)
{
	(void)doorway_restock();
	for (;;) {
		int fd = accept4(doorway.listener_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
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
	(void)context;
	watch_set(doorway.listener, WATCH_READ);
}

static void on_listener_ready(void *context, int events)
{
	const int yes = 1, idle_s = KEEPALIVE_IDLE_S;

	(void)context;
	(void)events;
	int fd = accept_next();
	if (fd < 0 && fd != -EAGAIN) {
		stranger_evict_oldest();
		watch_set(doorway.listener, 0);
		timer_start(doorway.retry, RETRY_MS);
	}
	if (fd < 0)
		return;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &yes, sizeof(yes));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle_s, sizeof(idle_s));
	arrival_start(fd, doorway.on_line);
}

void doorway_open(int listener_fd, arrival_fn *on_line)
{
	doorway.listener_fd = listener_fd;
	doorway.on_line = on_line;
	doorway.retry = timer_new(on_retry, NULL);
	doorway.listener = watch_new(listener_fd, WATCH_READ, on_listener_ready, NULL);
	(void)doorway_restock();
}

void doorway_close(void)
{
	watch_free(take_ptr(&doorway.listener));
	timer_free(take_ptr(&doorway.retry));
	while (doorway.spare_count > 0)
		close(doorway.spares[--doorway.spare_count]);
	arrival_close_all();
}
