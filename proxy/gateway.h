/* The sockets on which the session's traffic arrives. The keeper opens them, on request. */
#pragma once

#include "common/peer.h"
#include "proxy/proxy.h"

struct gateway;

/* fault is NULL if every port is served. */
typedef void gateway_fn(const struct fault *fault, void *context);

/* Borrows both. The gateway, and each socket that it gets, lasts as long as the process. */
struct gateway *gateway_new(struct proxy *proxy, struct peer *keeper);

/* Serves DNS, 80, 443 and the ports that policy names. Calls on_done once, perhaps at once. */
void gateway_serve(struct gateway *gateway, const struct policy *policy, gateway_fn *on_done,
		   void *context);
