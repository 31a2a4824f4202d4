/*
 * Looks up allowed names as the host would: in its hosts file, then at its name servers, but never
 * under a search domain. Nothing is read or set up until the first lookup.
 */
#pragma once

#include "common/peer.h"
#include "proxy/address.h"
#include "proxy/host.h"

struct resolver;

/* If there is no address, problem says why. Both are valid only during the call. */
typedef void resolver_fn(const struct address_list *addresses, const char *problem, void *context);

/* Borrows keeper. The resolver lasts as long as the process. */
struct resolver *resolver_new(struct peer *keeper);

/* Calls on_done exactly once, within a bounded time, and perhaps before it returns. */
void resolver_look_up(struct resolver *resolver, const struct host *host, resolver_fn *on_done,
		      void *context);
