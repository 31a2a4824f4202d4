/* A viewer's WebSocket, relayed to the session's display, which speaks RFB. */
#include "common/own.h"
#include "manager/control.h"
#include "manager/registry.h"
#include "manager/relay.h"

/* While this much waits for the viewer, the display is not read, and sees that it is slow. */
#define VIEWER_QUEUE_MAX MIB

/* A display that refuses the viewer closes the socket, which is all that the relay has to know. */
static void *vnc_open(struct websocket *websocket, const struct route *route)
{
	static const struct relay_options options = {
		.queue_max = VIEWER_QUEUE_MAX,
		.end_status = LWS_CLOSE_STATUS_GOINGAWAY,
		.end_reason = "the display hung up",
	};
	AUTO_CLOSE int fd = -1;
	struct fault fault;

	struct session *session = registry_find(route->session_id, &fault);
	struct relay *relay = session ? relay_new(websocket, &options, &fd) : NULL;
	if (!relay)
		return NULL;

	const struct peer_request request = {
		.method = "vnc.attach",
		.params = json_pack("{ss sb ss?}", "identity", route->grant.identity, "may_act",
				    (route->grant.role & (ROLE_TOKEN | ROLE_AGENT)) != 0, "holder",
				    control_holder(session)),
		.fd = &fd,
	};
	if (session_ask(session, WORKER_DISPLAY, &request, &fault) < 0) {
		relay_free(relay);
		return NULL;
	}
	relay_start(relay);
	return relay;
}

const struct websocket_service websocket_vnc = {
	.open = vnc_open,
	.on_piece = relay_on_piece,
	.on_drained = relay_on_drained,
	.close = relay_free,
};
