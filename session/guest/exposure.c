#include "session/guest/exposure.h"

#include <sys/queue.h>

#include "common/field.h"
#include "common/limits.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/tcp.h"
#include "session/guest/tunnel.h"

/* A connection that has been announced and not yet taken up. */
struct caller {
	LIST_ENTRY(caller) link;
	struct exposure *exposure;
	json_int_t number;
	int fd;
	struct timer *expiry;
};

struct exposure {
	LIST_ENTRY(exposure) link;
	struct tcp_listener *listener;

	/* Gets a byte for each caller. If the manager dies it closes, and so does the port. */
	int bell_fd;
	struct watch *bell;

	LIST_HEAD(, caller) callers;
	size_t caller_count;
	json_int_t last_number;
};

static LIST_HEAD(, exposure) exposures;

static struct exposure *find_exposure(json_int_t port)
{
	struct exposure *exposure;

	LIST_FOREACH(exposure, &exposures, link)
		if (tcp_listener_port(exposure->listener) == port)
			break;
	return exposure;
}

bool exposure_exists(json_int_t port)
{
	return find_exposure(port) != NULL;
}

static void caller_free(void *context)
{
	AUTO_FREE struct caller *caller = context;

	LIST_REMOVE(caller, link);
	caller->exposure->caller_count--;
	tcp_listener_pause(caller->exposure->listener, false);
	timer_free(caller->expiry);
	close_fd(&caller->fd);
}

static void on_caller(void *context, int fd)
{
	struct exposure *exposure = context;

	if (send(exposure->bell_fd, "", 1, MSG_NOSIGNAL) != 1) {
		close_fd(&fd);
		return;
	}

	struct caller *caller = must_alloc(sizeof(*caller));
	*caller = (struct caller){
		.exposure = exposure,
		.number = ++exposure->last_number,
		.fd = fd,
		.expiry = timer_new(caller_free, caller),
	};
	timer_start(caller->expiry, PORT_CALLER_WAIT_MS);
	LIST_INSERT_HEAD(&exposure->callers, caller, link);
	tcp_listener_pause(exposure->listener, ++exposure->caller_count >= PORT_CALLERS_MAX);
}

static void exposure_free(struct exposure *exposure)
{
	if (!exposure)
		return;
	for (struct caller *caller = LIST_FIRST(&exposure->callers), *next; caller; caller = next) {
		next = LIST_NEXT(caller, link);
		caller_free(caller);
	}
	LIST_REMOVE(exposure, link);
	tcp_listener_free(exposure->listener);
	watch_free(exposure->bell);
	close_fd(&exposure->bell_fd);
	free(exposure);
}

/* The manager writes nothing. */
static void on_bell_closed(void *exposure, int events)
{
	(void)events;
	exposure_free(exposure);
}

static int start_listening(struct exposure *exposure, uint16_t port, struct fault *fault)
{
	int r = tcp_listener_new(port, on_caller, exposure, &exposure->listener);
	if (r == -EADDRINUSE)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "Port %u is in use in the session; stop what listens there, or "
				 "choose another port.",
				 port);
	if (r < 0)
		return fault_errno(fault, r, "Cannot listen on port %u in the session", port);

	exposure->bell = watch_new(exposure->bell_fd, WATCH_READ, on_bell_closed, exposure);
	return exposure->bell ? 0 : fault_errno(fault, -EBADF, "Cannot watch the manager's socket");
}

void exposure_on_expose(struct peer_call *call, void *context)
{
	struct exposure *exposure = must_alloc(sizeof(*exposure));
	struct fault fault;

	(void)context;
	exposure->bell_fd = take_fd(&call->fd);
	LIST_INSERT_HEAD(&exposures, exposure, link);
	if (start_listening(exposure, (uint16_t)field_integer(call->params, "port"), &fault) < 0) {
		exposure_free(exposure);
		peer_fail_with(call, &fault);
		return;
	}
	peer_reply(call, NULL);
}

void exposure_on_accept(struct peer_call *call, void *context)
{
	const struct exposure *exposure = find_exposure(field_integer(call->params, "port"));
	struct caller *caller = exposure ? LIST_FIRST(&exposure->callers) : NULL;

	(void)context;
	while (caller && caller->number != field_integer(call->params, "caller"))
		caller = LIST_NEXT(caller, link);
	if (!caller) {
		peer_fail(call, FAULT_NOT_FOUND, "The caller has waited too long.");
		return;
	}
	tunnel_start(call, take_fd(&caller->fd));
	caller_free(caller);
}

void exposure_on_close(struct peer_call *call, void *context)
{
	(void)context;
	exposure_free(find_exposure(field_integer(call->params, "port")));
	peer_reply(call, NULL);
}
