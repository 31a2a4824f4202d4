/* Deciding what an HTTP request is for, and whether it may have it. It sends nothing. */
#pragma once

#include <jansson.h>

#include "manager/access.h"
#include "manager/assets.h"
#include "manager/public_url.h"

#define ROUTE_HOST_SIZE 256
#define ROUTE_ACCEPT_SIZE 64
#define ROUTE_TICKET_SIZE 256
#define ROUTE_URL_SIZE (ROUTE_HOST_SIZE + 16 + PUBLIC_URL_PREFIX_SIZE)

enum route_kind {
	ROUTE_REFUSED,
	ROUTE_PREFLIGHT,
	ROUTE_HEALTH,
	ROUTE_READINESS,
	ROUTE_METRICS,
	ROUTE_ASSET,
	ROUTE_RPC,
	ROUTE_FILES,
	ROUTE_VNC,
	ROUTE_PORT,
	ROUTE_CDP,
	ROUTE_CDP_VERSION,
};

enum route_verb {
	VERB_OTHER = 0,
	VERB_GET = 1 << 0,
	VERB_HEAD = 1 << 1,
	VERB_POST = 1 << 2,
	VERB_OPTIONS = 1 << 3,
	VERB_UPGRADE = 1 << 4, /* To a WebSocket. */
	VERB_PUT = 1 << 5,
};

/* What the operator chose. */
struct route_policy {
	const char *token;
	const json_t *allow_origins;
	const struct public_url *public_url;
	const char *tls_url; /* Of the listener that speaks TLS, or NULL. */
};

/* A header that was not sent is NULL. */
struct route_request {
	enum route_verb verb;
	const char *path;
	const char *ticket; /* From the query. */
	const char *host;
	const char *origin;
	const char *authorization;
	const char *local_host; /* The address that the connection came to, as a URL has it. */
	const char *accept;	/* This and the next are from the query. */
	const char *half_close;
	bool is_tls;
	bool came_to_tls_port;
};

struct route {
	enum route_kind kind;

	/* For ROUTE_REFUSED. */
	int status;
	struct fault fault;

	const struct asset *asset;
	struct grant grant;
	char ticket[ROUTE_TICKET_SIZE];	  /* Empty for the token. */
	char session_id[SESSION_ID_SIZE]; /* Empty if the path names none. */
	char base_url[ROUTE_URL_SIZE];
	const char *shared_origin; /* The Origin, if it is one of allow_origins. */

	/* For ROUTE_PORT. */
	uint16_t port;
	bool half_close;
	bool accepts; /* It takes up the caller with the id in accept. */
	char accept[ROUTE_ACCEPT_SIZE];
};

void route_decide(const struct route_policy *policy, const struct route_request *request,
		  struct route *ret);

/* Whether it has been let in on a credential. */
static inline bool route_is_granted(const struct route *route)
{
	return route->kind != ROUTE_REFUSED && route->grant.role != 0;
}

/* Each route's `path`, `verbs` and `roles`, which is null if it needs no credential. */
json_t *route_describe_all(void);

/* Turns a route into a refusal, and gives -EINVAL. */
#define route_refuse(route, http_status, fault_kind, ...)                \
	((route)->kind = ROUTE_REFUSED, (route)->status = (http_status), \
	 fault_set(&(route)->fault, fault_kind, __VA_ARGS__))
