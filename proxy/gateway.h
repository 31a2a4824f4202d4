/* The sockets on which the session's traffic arrives. The keeper opens them, on request. */
#pragma once

#include "common/peer.h"
#include "proxy/proxy.h"

struct gateway;

/* fault is NULL if every port is served. */
typedef void gateway_fn(const struct fault *fault, void *context);

/*
 * The TCP ports that have ever been served, a bit each. The keeper goes on listening on them, so a
 * restarted proxy takes them all up again, or their callers would hang.
 */
struct gateway_ports {
	uint8_t bits[(UINT16_MAX + 1) / 8];
};

/* Borrows all three. The gateway, and each socket that it gets, lasts as long as the process. */
struct gateway *gateway_new(struct proxy *proxy, struct peer *keeper, struct gateway_ports *opened);

/*
 * Serves DNS, 80, 443, the ports that policy names and those opened before. Calls on_done once,
 * perhaps at once.
 */
void gateway_serve(struct gateway *gateway, const struct policy *policy, gateway_fn *on_done,
		   void *context);
