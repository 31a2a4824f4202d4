/*
 * A WebSocket relayed to a port on a session's loopback, or to a caller of an exposed port. The
 * guest gets one end of a socket pair and does the rest, so no descriptor comes out of a session.
 */
#include <stdio.h>

#include "common/own.h"
#include "manager/exposure.h"
#include "manager/registry.h"
#include "manager/relay.h"

#define QUEUE_MAX (128 * KIB)
#define REASON_SIZE 96

struct tunnel {
	struct websocket *websocket; /* NULL once it has closed. */
	struct session *session;
	struct relay *relay;
	uint16_t port;
	bool takes_caller;
	bool asking; /* The guest has yet to answer. */
};

static void release(struct tunnel *tunnel)
{
	if (tunnel->websocket || tunnel->asking)
		return;
	tunnel->session->tunnel_count--;
	session_release(tunnel->session);
	free(tunnel);
}

/* In our own words, whatever the guest's were. */
static void refuse(struct tunnel *tunnel, enum fault_kind kind)
{
	char text[REASON_SIZE];
	const char *reason = "the session could not make the connection";

	if (kind == FAULT_NOT_FOUND && tunnel->takes_caller) {
		reason = "no caller with that id is waiting at that port";
	} else if (kind == FAULT_NOT_FOUND || kind == FAULT_TIMEOUT) {
		snprintf(text, sizeof(text), "nothing %s on port %u in the session",
			 kind == FAULT_TIMEOUT ? "answers" : "listens", tunnel->port);
		reason = text;
	} else if (kind == FAULT_CAPACITY) {
		reason = "the session has too many connections through ports";
	}
	relay_free(take_ptr(&tunnel->relay));
	websocket_pause(tunnel->websocket, false);
	websocket_close(tunnel->websocket, LWS_CLOSE_STATUS_UNEXPECTED_CONDITION, reason);
}

static void on_guest_answer(struct peer_answer *answer, void *context)
{
	struct tunnel *tunnel = context;

	tunnel->asking = false;
	if (!tunnel->websocket)
		release(tunnel);
	else if (answer->fault)
		refuse(tunnel, answer->fault->kind);
	else
		relay_start(tunnel->relay);
}

static int ask_guest(struct tunnel *tunnel, const struct route *route, struct fault *fault)
{
	const struct relay_options options = {
		.queue_max = QUEUE_MAX,
		.used = tunnel->session,
		.half_close = route->half_close,
		.end_status = LWS_CLOSE_STATUS_NORMAL,
		.end_reason = "the connection has ended",
	};
	AUTO_CLOSE int fd = -1;
	json_int_t caller = 0;

	if (tunnel->session->tunnel_count > PORT_CONNECTIONS_MAX)
		return fault_set(fault, FAULT_CAPACITY, "Too many connections are open.");
	if (tunnel->takes_caller &&
	    exposure_claim(tunnel->session, route->port, route->accept, &caller) < 0)
		return fault_set(fault, FAULT_NOT_FOUND, "No such caller is waiting.");
	tunnel->relay = relay_new(tunnel->websocket, &options, &fd);
	if (!tunnel->relay)
		return fault_set(fault, FAULT_INTERNAL, "Cannot make a socket.");

	const struct peer_request request = {
		.method = tunnel->takes_caller ? "port.accept" : "port.connect",
		.params = json_pack("{si so*}", "port", route->port, "caller",
				    tunnel->takes_caller ? json_integer(caller) : NULL),
		.fd = &fd,
		.on_answer = on_guest_answer,
		.context = tunnel,
		.timeout_ms = WORKER_TIMEOUT_MS,
	};
	return session_ask(tunnel->session, WORKER_GUEST, &request, fault);
}

static void *port_open(struct websocket *websocket, const struct route *route)
{
	struct fault fault;

	struct session *session = registry_find(route->session_id, &fault);
	if (!session)
		return NULL;

	struct tunnel *tunnel = must_alloc(sizeof(*tunnel));
	*tunnel = (struct tunnel){
		.websocket = websocket,
		.session = session_hold(session),
		.port = route->port,
		.takes_caller = route->accepts,
	};
	session->tunnel_count++;
	use_touch(session);
	tunnel->asking = ask_guest(tunnel, route, &fault) == 0;
	if (!tunnel->asking)
		refuse(tunnel, fault.kind);
	return tunnel;
}

static void on_piece(void *context, const uint8_t *data, size_t size, bool binary, bool last)
{
	const struct tunnel *tunnel = context;

	if (tunnel->relay)
		relay_on_piece(tunnel->relay, data, size, binary, last);
}

static void on_drained(void *context)
{
	const struct tunnel *tunnel = context;

	if (tunnel->relay)
		relay_on_drained(tunnel->relay);
}

static void port_close(void *context)
{
	struct tunnel *tunnel = context;

	relay_free(take_ptr(&tunnel->relay));
	tunnel->websocket = NULL;
	release(tunnel);
}

const struct websocket_service websocket_port = {
	.open = port_open,
	.on_piece = on_piece,
	.on_drained = on_drained,
	.close = port_close,
};
