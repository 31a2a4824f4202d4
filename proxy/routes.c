#include "proxy/routes.h"

#include <string.h>

#include "common/own.h"
#include "proxy/rule.h"

/* HOST:PORT, with brackets around an IPv6 address. */
static int parse_target(const char *text, struct mapping *mapping)
{
	const char *colon = strrchr(text, ':');

	if (!colon || host_parse_port(colon + 1, strlen(colon + 1), &mapping->target_port) < 0)
		return -EINVAL;

	size_t size = (size_t)(colon - text);
	if (address_parse_in_authority(text, size, &mapping->target) == 0)
		return 0;
	return host_parse(text, size, &mapping->target_host);
}

static int parse_mapping(const char *text, struct mapping *mapping, struct fault *fault)
{
	const char *equals = strchr(text, '=');
	struct rule rule;

	/* The name is read as a rule is, so that the same spelling serves for both. */
	if (!equals || rule_parse(text, (size_t)(equals - text), &rule, fault) < 0 ||
	    rule.wildcard || rule.port == 0 || parse_target(equals + 1, mapping) < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--map-host takes NAME:PORT=HOST:PORT, such as "
				 "app.test:80=127.0.0.1:3000, not \"%s\".",
				 text);

	mapping->host = rule.host;
	mapping->port = rule.port;
	return 0;
}

static int add_private_range(struct routes *routes, const char *text, struct fault *fault)
{
	struct range range;

	if (range_parse(text, &range) < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--allow-private takes a range such as 10.0.0.0/8 or fd00::/8, "
				 "not \"%s\".",
				 text);

	int r = range_set_add(&routes->private_ranges, &range);
	return r < 0 ? fault_errno(fault, r, "Cannot keep --allow-private") : 0;
}

static const char *text_at(const json_t *list, size_t index)
{
	const char *text = json_string_value(json_array_get(list, index));

	return text ? text : "";
}

int routes_parse(const json_t *map_hosts, const json_t *allow_private, struct routes *ret,
		 struct fault *fault)
{
	struct routes routes = { .mapping_count = json_array_size(map_hosts) };
	int r = 0;

	if (routes.mapping_count > 0)
		routes.mappings = must_alloc(routes.mapping_count * sizeof(*routes.mappings));
	for (size_t i = 0; r == 0 && i < routes.mapping_count; i++)
		r = parse_mapping(text_at(map_hosts, i), &routes.mappings[i], fault);
	for (size_t i = 0; r == 0 && i < json_array_size(allow_private); i++)
		r = add_private_range(&routes, text_at(allow_private, i), fault);
	if (r < 0) {
		routes_finish(&routes);
		return r;
	}
	*ret = routes;
	return 0;
}

void routes_finish(struct routes *routes)
{
	free(routes->mappings);
	range_set_finish(&routes->private_ranges);
	*routes = (struct routes){ 0 };
}

bool routes_lead_upstream(const struct routes *routes, const struct host *host, uint16_t port)
{
	return routes->upstream.port != 0 && !routes_find(routes, host, port);
}

const struct mapping *routes_find(const struct routes *routes, const struct host *host,
				  uint16_t port)
{
	for (size_t i = routes->mapping_count; i-- > 0;)
		if (routes->mappings[i].port == port && host_equal(&routes->mappings[i].host, host))
			return &routes->mappings[i];
	return NULL;
}
