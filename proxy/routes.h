/* The operator's exceptions to the address check: --map-host, --allow-private, an upstream. */
#pragma once

#include <jansson.h>

#include "common/fault.h"
#include "proxy/address.h"
#include "proxy/host.h"
#include "proxy/upstream.h"

struct mapping {
	struct host host;
	uint16_t port;
	struct host target_host; /* Empty if the target was given by its address. */
	struct address target;
	uint16_t target_port;
};

/* All zeroes has no exceptions. */
struct routes {
	struct mapping *mappings;
	size_t mapping_count;
	struct range_set private_ranges;
	struct upstream upstream;
};

/* Each list holds the values of its flag, and may be NULL. *ret has no upstream. */
int routes_parse(const json_t *map_hosts, const json_t *allow_private, struct routes *ret,
		 struct fault *fault);
void routes_finish(struct routes *routes);

/* With an upstream, all that is not mapped is reached through it. */
bool routes_lead_upstream(const struct routes *routes, const struct host *host, uint16_t port);

/* Returns the last mapping given for that name and port, or NULL. */
const struct mapping *routes_find(const struct routes *routes, const struct host *host,
				  uint16_t port);
