/*
 * The only place where the proxy connects to a server. A name is resolved once, and each address is
 * checked and then dialled as that same value, so a name server that changes its answer gains
 * nothing. With an upstream proxy, that is dialled instead, and the name is left to it.
 */
#pragma once

#include "proxy/refusal.h"
#include "proxy/resolver.h"
#include "proxy/routes.h"

struct dial;

struct dialer {
	struct resolver *resolver;
	struct routes routes;
	struct range_set own_addresses;
	uint64_t own_stale_at_ms;
};

enum dial_goal {
	DIAL_SERVER,   /* Through a tunnel, if the routes lead upstream. */
	DIAL_UPSTREAM, /* Where they do: the upstream itself, to hand it a request. */
};

/* Takes fd, a connected socket. Or fd is -1, and refusal, valid until dial_free, says why. */
typedef void dial_fn(int fd, const struct refusal *refusal, void *context);

/*
 * For a name that the policy has allowed. Calls on_done once, within a bounded time, and never
 * before it returns.
 */
struct dial *dial_new(struct dialer *dialer, const struct host *host, uint16_t port,
		      enum dial_goal goal, dial_fn *on_done, void *context);

/* Safe at any moment, also from within on_done. No call follows. */
void dial_free(struct dial *dial);
