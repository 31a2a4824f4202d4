#include "clients/cli/bridge.h"

#include <signal.h>
#include <string.h>

#include "clients/cli/link.h"
#include "common/field.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

/* A program in the session decides how often a connection fails, so not every failure is shown. */
#define COMPLAINT_GAP_MS 1000

struct take_up {
	const struct portspec *spec;
	char *route;
};

static struct {
	struct invocation *invocation;
	const struct bridge_handler *handler;
	size_t link_count;
	uint64_t quiet_until_ms;
	int result;
} bridge;

static bool may_complain(void)
{
	if (bridge.result < 0 || loop_now_ms() < bridge.quiet_until_ms)
		return false;
	bridge.quiet_until_ms = loop_now_ms() + COMPLAINT_GAP_MS;
	return true;
}

static void count_link(void)
{
	if (++bridge.link_count == BRIDGE_LINKS_MAX)
		bridge.handler->on_full(true);
}

static void on_link_end(const struct fault *fault)
{
	if (fault && may_complain())
		log_line("%s", fault->message);
	if (bridge.link_count-- == BRIDGE_LINKS_MAX)
		bridge.handler->on_full(false);
}

/* id may be NULL. */
static char *format_route(uint16_t port, const char *id)
{
	return must_format("/v1/sessions/%s/ports/%u?half_close=1%s%s", bridge.invocation->session,
			   port, id ? "&accept=" : "", id ? id : "");
}

void bridge_connect(uint16_t port, int fd)
{
	AUTO_FREE char *route = format_route(port, NULL);

	count_link();
	link_start(&bridge.invocation->client.endpoint, route, fd, on_link_end);
}

/* The caller is taken up even if nothing answers here, so that it is not left waiting. */
static void on_dialled(void *context, int fd)
{
	AUTO_FREE struct take_up *take_up = context;
	AUTO_FREE char *route = take_up->route;

	if (fd < 0 && may_complain()) {
		AUTO_FREE char *outside = portspec_format_outside(take_up->spec);

		log_errno(fd, "Cannot connect to %s for the session", outside);
	}
	link_start(&bridge.invocation->client.endpoint, route, fd, on_link_end);
}

void bridge_take_up(const struct portspec *spec, const struct tcp_target *target, const char *id)
{
	/* It goes into a URL. */
	if (!id || id[strspn(id, "0123456789abcdef")] != '\0')
		return;

	struct take_up *take_up = must_alloc(sizeof(*take_up));
	*take_up = (struct take_up){ spec, format_route(spec->inside, id) };
	count_link();
	tcp_dial(target, on_dialled, take_up);
}

void bridge_fail(const struct fault *fault)
{
	if (bridge.result == 0)
		bridge.invocation->fault = *fault;
	bridge.result = -ECONNRESET;
	loop_stop();
}

static void on_notification(void *context, const char *method, json_t *params, struct buffer *data)
{
	struct fault fault;

	(void)context;
	(void)data;
	if (text_equal(method, "event") && text_equal(field_text(params, "type"), "ended")) {
		fault_format(&fault, FAULT_SESSION_ENDED, "The session has ended (%s).",
			     field_text(params, "reason") ?: "no reason was given");
		bridge_fail(&fault);
	} else if (bridge.handler->on_notification) {
		bridge.handler->on_notification(method, params);
	}
}

static void on_closed(void *context, const struct fault *fault)
{
	(void)context;
	bridge_fail(fault);
}

void bridge_attach(struct invocation *invocation, const struct bridge_handler *handler)
{
	bridge.invocation = invocation;
	bridge.handler = handler;
}

int bridge_init(struct invocation *invocation, const struct bridge_handler *handler)
{
	static const struct client_listener listener = {
		.on_notification = on_notification,
		.on_closed = on_closed,
	};

	bridge_attach(invocation, handler);

	int r = invocation_call(invocation, handler->probe ?: "port.list", NULL, NULL);
	if (r == 0)
		r = invocation_call(invocation, "events.subscribe", NULL, NULL);
	client_listen(&invocation->client, &listener, NULL);
	return r;
}

static void on_signal(void *context)
{
	(void)context;
	loop_stop();
}

int bridge_run(void)
{
	struct signal_watch *interrupt = signal_watch_new(SIGINT, on_signal, NULL);
	struct signal_watch *terminate = signal_watch_new(SIGTERM, on_signal, NULL);

	if (bridge.result == 0)
		loop_run();
	signal_watch_free(interrupt);
	signal_watch_free(terminate);
	return bridge.result;
}
