/* The operator's exceptions to the address check: --map-host and --allow-private. */
#pragma once

#include <jansson.h>

#include "common/fault.h"
#include "proxy/address.h"
#include "proxy/host.h"

struct mapping {
	struct host host;
	uint16_t port;
	struct address target;
	uint16_t target_port;
};

/* All zeroes has no exceptions. */
struct routes {
	struct mapping *mappings;
	size_t mapping_count;
	struct range_set private_ranges;
};

/* Each list holds the values of its flag, and may be NULL. */
int routes_parse(const json_t *map_hosts, const json_t *allow_private, struct routes *ret,
		 struct fault *fault);
void routes_finish(struct routes *routes);

/* Returns the last mapping given for that name and port, or NULL. */
const struct mapping *routes_find(const struct routes *routes, const struct host *host,
				  uint16_t port);
