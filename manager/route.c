#include "manager/route.h"

#include <stdio.h>
#include <string.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/budget.h"
#include "manager/fleet.h"
#include "manager/registry.h"
#include "manager/revocation.h"
#include "manager/signin.h"
#include "manager/tls.h"

#define SESSIONS_PREFIX "/v1/sessions/"
#define NODE_RPC NODE_PATH_PREFIX "NAME/rpc"
#define PORTS_PREFIX "/ports/"
#define STATIC_PREFIX "/static/"

#define ANYONE 0
#define CALLERS (ROLES_ALL | ROLE_PASS | ROLE_CODE)
#define AGENTS (ROLE_TOKEN | ROLE_AGENT)

static const struct target {
	const char *path;
	bool of_session; /* The path follows /v1/sessions/ID. */
	enum route_kind kind;
	unsigned int verbs;
	unsigned int roles;
	const char *asset;
} targets[] = {
	{ "/v1/rpc", false, ROUTE_RPC, VERB_POST | VERB_UPGRADE, CALLERS, NULL },
	{ NODE_RPC, false, ROUTE_RPC, VERB_POST | VERB_UPGRADE, CALLERS, NULL },
	{ "/rpc", true, ROUTE_RPC, VERB_POST | VERB_UPGRADE, CALLERS, NULL },
	{ "/files", true, ROUTE_FILES, VERB_GET | VERB_PUT, AGENTS, NULL },
	{ "/vnc", true, ROUTE_VNC, VERB_UPGRADE, ROLES_ALL, NULL },
	{ PORTS_PREFIX, true, ROUTE_PORT, VERB_UPGRADE, AGENTS, NULL },
	{ "/cdp", true, ROUTE_CDP, VERB_UPGRADE, AGENTS, NULL },
	{ "/cdp/json/version", true, ROUTE_CDP_VERSION, VERB_GET, AGENTS, NULL },
	{ "/cdp/json/version/", true, ROUTE_CDP_VERSION, VERB_GET, AGENTS, NULL },
	{ "/watch", true, ROUTE_ASSET, VERB_GET | VERB_HEAD, ANYONE, "watch.html" },
	{ "/", false, ROUTE_ASSET, VERB_GET | VERB_HEAD, ANYONE, ASSET_CONSOLE },
	{ STATIC_PREFIX, false, ROUTE_ASSET, VERB_GET | VERB_HEAD, ANYONE, NULL },
	{ "/metrics", false, ROUTE_METRICS, VERB_GET | VERB_HEAD, ROLE_TOKEN, NULL },
	{ "/healthz", false, ROUTE_HEALTH, VERB_GET | VERB_HEAD, ANYONE, NULL },
	{ "/readyz", false, ROUTE_READINESS, VERB_GET | VERB_HEAD, ANYONE, NULL },
};

static const struct {
	enum route_verb verb;
	const char *name;
} verb_names[] = {
	{ VERB_GET, "GET" }, { VERB_HEAD, "HEAD" },	    { VERB_POST, "POST" },
	{ VERB_PUT, "PUT" }, { VERB_UPGRADE, "WebSocket" },
};

json_t *route_describe_all(void)
{
	json_t *routes = json_array();

	for (const struct target *t = targets; t < targets + ARRAY_SIZE(targets); t++) {
		AUTO_FREE char *path =
			must_format("%s%s", t->of_session ? SESSIONS_PREFIX "ID" : "", t->path);
		json_t *verbs = json_array();

		for (size_t i = 0; i < ARRAY_SIZE(verb_names); i++)
			if (t->verbs & verb_names[i].verb)
				json_array_append_new(verbs, json_string(verb_names[i].name));
		json_array_append_new(
			routes, json_pack("{ss so so}", "path", path, "verbs", verbs, "roles",
					  t->roles == ANYONE ? json_null()
							     : access_describe_roles(t->roles)));
	}
	return routes;
}

/* Any port will do, since a tunnel changes it. The name is what DNS rebinding cannot forge. */
static bool host_is(const char *header, const char *name)
{
	size_t length = strlen(name);
	long long port;

	if (strncasecmp(header, name, length) != 0)
		return false;
	return !header[length] ||
	       (header[length] == ':' &&
		text_parse_integer(header + length + 1, 1, UINT16_MAX, &port) == 0);
}

static bool is_local_host(const struct route_request *request)
{
	const char *names[] = { "localhost", "127.0.0.1", "[::1]", request->local_host };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (host_is(request->host, names[i]))
			return true;
	return false;
}

static bool is_certified_host(const char *header)
{
	const char *port = strchrnul(strchr(header, ']') ?: header, ':');
	AUTO_FREE char *name = must_format("%.*s", (int)(port - header), header);

	return strlen(header) < ROUTE_HOST_SIZE && host_is(header, name) && tls_covers(name);
}

static bool is_own_host(const struct route_request *request)
{
	return is_local_host(request) || (request->is_tls && is_certified_host(request->host));
}

static int check_host(const struct route_policy *policy, const struct route_request *request,
		      struct route *route)
{
	const struct public_url *public = policy->public_url;
	char *url = route->base_url;

	if (!request->host ||
	    !(is_own_host(request) || (public->origin[0] && host_is(request->host, public->host))))
		return route_refuse(route, 403, FAULT_FORBIDDEN,
				    "The Host header does not name this manager; use its address, "
				    "or see --public-url.");

	if (public->origin[0])
		snprintf(url, ROUTE_URL_SIZE, "%s%s", public->origin, public->prefix);
	else if (policy->tls_url && !request->is_tls)
		snprintf(url, ROUTE_URL_SIZE, "%s", policy->tls_url);
	else
		snprintf(url, ROUTE_URL_SIZE, "http%s://%s", request->is_tls ? "s" : "",
			 request->host);
	return 0;
}

static int check_origin(const struct route_policy *policy, const struct route_request *request,
			struct route *route)
{
	const char *origin = request->origin;
	const json_t *allowed;
	size_t i;

	json_array_foreach(policy->allow_origins, i, allowed)
		if (text_equal(origin, json_string_value(allowed)))
			route->shared_origin = json_string_value(allowed);
	if (!origin || route->shared_origin ||
	    (policy->public_url->origin[0] && strcasecmp(origin, policy->public_url->origin) == 0))
		return 0;

	/* A page that came from the manager's own address, whatever URLs it hands out. */
	const char *host = text_after(origin, request->is_tls ? "https://" : "http://");
	if (host && strcasecmp(host, request->host) == 0 && is_own_host(request))
		return 0;
	return route_refuse(route, 403, FAULT_FORBIDDEN,
			    "Pages of that Origin may not connect; see --allow-origin.");
}

/* Every path is also beneath /v1/nodes/NAME, which is thus a base URL for any client or page. */
static int pass_node(const char **path, struct route *route)
{
	const char *start = text_after(*path, NODE_PATH_PREFIX);
	if (!start)
		return 0;

	const char *rest = strchrnul(start, '/');
	AUTO_FREE char *name = must_format("%.*s", (int)(rest - start), start);

	if (!node_name_is_valid(name))
		return route_refuse(route, 404, FAULT_NOT_FOUND,
				    "That is not a node's name; the path is " NODE_RPC ".");
	if (fleet_check_node(name, &route->fault) < 0) {
		route->status = 404;
		return -EINVAL;
	}
	*path = text_equal(rest, "/rpc") ? NODE_RPC : rest;
	return 0;
}

static const struct target *find_target(const char *path, struct route *route)
{
	const char *id = text_after(path, SESSIONS_PREFIX);
	const char *asset = text_after(path, STATIC_PREFIX);

	if (id) {
		path = strchrnul(id, '/');
		if (path == id || path - id >= SESSION_ID_SIZE)
			return NULL;
		memcpy(route->session_id, id, (size_t)(path - id));
	}
	if (text_after(path, PORTS_PREFIX)) {
		long long port;

		if (text_parse_integer(text_after(path, PORTS_PREFIX), 1, UINT16_MAX, &port) == 0)
			route->port = (uint16_t)port;
		path = PORTS_PREFIX;
	}

	for (const struct target *t = targets; t < targets + ARRAY_SIZE(targets); t++) {
		if (t->of_session != (id != NULL) ||
		    !text_equal(t->path, asset ? STATIC_PREFIX : path))
			continue;
		if (t->kind == ROUTE_ASSET && !(route->asset = assets_find(t->asset ?: asset)))
			return NULL;
		return t;
	}
	return NULL;
}

static bool verify_ticket(const char *ticket, struct grant *ret)
{
	struct grant claims;
	struct fault ignored;

	if (access_ticket_parse(ticket, &claims) < 0 || access_has_expired(&claims))
		return false;

	const struct session *session = registry_find(claims.session, &ignored);
	const char *key = session ? field_text(session->record, "key") : NULL;
	if (!key || !access_ticket_is_signed(ticket, key))
		return false;
	claims.key_number = field_integer(session->record, "key_number");
	if (revocation_check(session, &claims, &ignored) < 0)
		return false;
	*ret = claims;
	return true;
}

/* Returns NULL for another scheme. */
static const char *bearer_of(const char *authorization)
{
	static const char scheme[] = "Bearer ";

	if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
		return NULL;
	authorization += strlen(scheme);
	return authorization + strspn(authorization, " ");
}

static int authenticate(const struct route_policy *policy, const struct route_request *request,
			struct route *route)
{
	const char *bearer = bearer_of(request->authorization);
	const char *ticket = bearer ?: request->ticket;

	if (bearer && access_secrets_equal(bearer, policy->token)) {
		route->grant = (struct grant){ .role = ROLE_TOKEN, .identity = "token" };
		return 0;
	}
	/* A POST is one call. So a code buys no more, and a pass opens no stream or file. */
	if (bearer && request->verb == VERB_POST && signin_admit(bearer, &route->grant))
		return 0;
	if (!ticket)
		return route_refuse(route, 401, FAULT_FORBIDDEN,
				    "Send the token or a ticket as \"Authorization: Bearer ...\".");
	if (!verify_ticket(ticket, &route->grant))
		return route_refuse(route, 401, FAULT_FORBIDDEN, "%s",
				    bearer ? "The token or ticket is wrong, expired or revoked."
					   : "The ticket is wrong, expired or revoked. The token "
					     "itself never goes in a URL.");
	if (route->session_id[0] && !text_equal(route->session_id, route->grant.session))
		return route_refuse(route, 403, FAULT_FORBIDDEN,
				    "The ticket is for another session.");
	snprintf(route->ticket, sizeof(route->ticket), "%s", ticket);
	return 0;
}

/* A WebSocket that is not JSON-RPC has no other way to say what is wrong. */
static void check_session(struct route *route)
{
	const struct session *session = registry_find(route->session_id, &route->fault);

	if (!session)
		route->status = 404;
	else if (session_check_alive(session, &route->fault) < 0)
		route->status = 410;
	else if ((route->kind != ROUTE_PORT && session_check_screen(session, &route->fault) < 0) ||
		 session_check_awake(session, &route->fault) < 0)
		route->status = 409;
	else if (route->kind == ROUTE_CDP && session->cdp_client_count >= CDP_CLIENTS_MAX)
		(void)route_refuse(route, 503, FAULT_CAPACITY,
				   "The session has %zu CDP clients already; close one.",
				   CDP_CLIENTS_MAX);
	if (route->status != 0)
		route->kind = ROUTE_REFUSED;
}

static int read_port_request(const struct route_request *request, struct route *route)
{
	if (route->port == 0)
		return route_refuse(route, 400, FAULT_INVALID_PARAMS,
				    "The path has to end with a port from 1 to 65535.");
	route->half_close = text_equal(request->half_close, "1");
	if (request->half_close && !route->half_close && !text_equal(request->half_close, "0"))
		return route_refuse(route, 400, FAULT_INVALID_PARAMS, "half_close is 1 or 0.");
	route->accepts = request->accept != NULL;
	snprintf(route->accept, sizeof(route->accept), "%s", request->accept ?: "");
	return 0;
}

static int refuse_verb(const struct target *target, struct route *route)
{
	AUTO_BUFFER struct buffer names = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(verb_names); i++)
		if (target->verbs & verb_names[i].verb)
			(void)buffer_printf(&names, "%s%s", names.size > 0 ? " or " : "",
					    verb_names[i].name);
	return route_refuse(route, 405, FAULT_INVALID_REQUEST, "This path takes %.*s.",
			    (int)names.size, (const char *)names.data);
}

static int check_grant(const struct target *target, struct route *route)
{
	if (!(target->roles & route->grant.role))
		return route_refuse(route, 403, FAULT_FORBIDDEN,
				    "A ticket with the role \"%s\" may not reach %s.",
				    access_role_name(route->grant.role), target->path);

	int r = budget_check_connection(&route->grant, &route->fault);
	if (r < 0)
		route->status = 503;
	return r;
}

static int decide(const struct route_policy *policy, const struct route_request *request,
		  struct route *route)
{
	if (request->came_to_tls_port && !request->is_tls)
		return route_refuse(route, 400, FAULT_INVALID_REQUEST,
				    "This port speaks TLS: begin the URL with https:// or wss://.");
	if (check_host(policy, request, route) < 0 || check_origin(policy, request, route) < 0)
		return -EINVAL;

	const char *path = public_url_strip(policy->public_url, request->path);
	if (pass_node(&path, route) < 0)
		return -EINVAL;

	const struct target *target = find_target(path, route);
	if (!target)
		return route_refuse(route, 404, FAULT_NOT_FOUND,
				    "There is nothing at this path; the API is at /v1/rpc.");
	if (request->verb == VERB_OPTIONS) {
		route->kind = ROUTE_PREFLIGHT;
		return 0;
	}
	if (target->roles != ANYONE && authenticate(policy, request, route) < 0)
		return -EINVAL;
	if (!(target->verbs & request->verb))
		return refuse_verb(target, route);
	if (target->roles != ANYONE && check_grant(target, route) < 0)
		return -EINVAL;
	if (target->kind == ROUTE_PORT && read_port_request(request, route) < 0)
		return -EINVAL;

	route->kind = target->kind;
	if (route->kind >= ROUTE_VNC)
		check_session(route);
	return 0;
}

void route_decide(const struct route_policy *policy, const struct route_request *request,
		  struct route *ret)
{
	*ret = (struct route){ .kind = ROUTE_REFUSED };
	(void)decide(policy, request, ret);
}
