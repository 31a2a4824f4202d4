#include "common/service.h"

#include <sys/socket.h>

#include "common/loop.h"
#include "common/own.h"

/* With no descriptor to spare the listener stays readable, so it is left alone for a while. */
#define ACCEPT_RETRY_MS 100

struct service {
	struct peer_options options;
	int fd;
	struct watch *watch;
	struct timer *retry;
	struct peer *peers[SERVICE_PEERS_MAX];
};

/* Frees the peers that have closed, and returns an empty place, or NULL. */
static struct peer **free_place(struct service *service)
{
	struct peer **place = NULL;

	for (size_t i = 0; i < SERVICE_PEERS_MAX; i++) {
		if (service->peers[i] && !peer_is_open(service->peers[i]))
			peer_free(take_ptr(&service->peers[i]));
		if (!service->peers[i] && !place)
			place = &service->peers[i];
	}
	return place;
}

static void on_retry(void *context)
{
	struct service *service = context;

	watch_set(service->watch, WATCH_READ);
}

static void on_connection(void *context, int events)
{
	struct service *service = context;
	struct peer **place = free_place(service);

	(void)events;
	AUTO_CLOSE int fd = accept4(service->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (fd < 0 && errno != EAGAIN) {
		watch_set(service->watch, 0);
		timer_start(service->retry, ACCEPT_RETRY_MS);
	}
	if (fd >= 0 && place)
		*place = peer_new(take_fd(&fd), &service->options);
}

struct service *service_new(int listener_fd, const struct peer_options *options)
{
	struct service *service = must_alloc(sizeof(*service));

	service->options = *options;
	service->fd = listener_fd;
	service->retry = timer_new(on_retry, service);
	service->watch = watch_new(listener_fd, WATCH_READ, on_connection, service);
	if (!service->watch) {
		service_free(service);
		return NULL;
	}
	return service;
}

void service_free(struct service *service)
{
	if (!service)
		return;
	for (size_t i = 0; i < SERVICE_PEERS_MAX; i++)
		peer_free(service->peers[i]);
	timer_free(service->retry);
	watch_free(service->watch);
	close_fd(&service->fd);
	free(service);
}

void service_notify(struct service *service, const char *method, json_t *params)
{
	for (size_t i = 0; i < SERVICE_PEERS_MAX; i++)
		if (service->peers[i])
			peer_notify(service->peers[i], method, json_incref(params));
	json_decref(params);
}

void service_drain(struct service *service, uint64_t deadline_ms)
{
	for (size_t i = 0; i < SERVICE_PEERS_MAX; i++)
		if (service->peers[i])
			peer_drain(service->peers[i], deadline_ms);
}
