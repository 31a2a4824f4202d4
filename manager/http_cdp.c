#include "manager/http_cdp.h"

#include <string.h>

#include "common/field.h"
#include "common/own.h"
#include "manager/describe.h"
#include "manager/registry.h"

struct http_cdp {
	struct http *http; /* NULL once the client has gone. */
	json_t *url;
	bool asking;
};

json_t *http_cdp_url(const char *base_url, const char *session_id, const char *ticket)
{
	return json_sprintf("ws%s/v1/sessions/%s/cdp?ticket=%s", base_url + strlen("http"),
			    session_id, ticket);
}

void http_cdp_free(struct http_cdp *query)
{
	if (!query)
		return;
	query->http = NULL;
	if (query->asking)
		return;
	json_decref(query->url);
	free(query);
}

static json_t *describe_version(const json_t *version, json_t *url)
{
	return json_pack("{ss* ss* ss* ss* sO}", "Browser", field_text(version, "product"),
			 "Protocol-Version", field_text(version, "protocolVersion"), "User-Agent",
			 field_text(version, "userAgent"), "V8-Version",
			 field_text(version, "jsVersion"), "webSocketDebuggerUrl", url);
}

static void on_version(struct peer_answer *answer, void *context)
{
	struct http_cdp *query = context;

	query->asking = false;
	if (!query->http)
		http_cdp_free(query);
	else if (answer->fault)
		http_fail(query->http, 503, answer->fault);
	else
		http_respond_json(query->http, describe_version(answer->result, query->url));
}

struct http_cdp *http_cdp_new(struct http *http, const struct route *route)
{
	struct http_cdp *query = must_alloc(sizeof(*query));
	const struct peer_request request = {
		.method = "cdp.version",
		.on_answer = on_version,
		.context = query,
		.timeout_ms = WORKER_TIMEOUT_MS,
	};
	struct fault fault;

	query->http = http;
	struct session *session = registry_find(route->session_id, &fault);
	if (!session || session_ask(session, WORKER_PAGE, &request, &fault) < 0) {
		http_fail(http, 503, &fault);
		return query;
	}

	AUTO_FREE char *ticket = route->grant.role == ROLE_TOKEN
					 ? describe_ticket(session, ROLE_AGENT)
					 : must_strdup(route->ticket);
	query->url = http_cdp_url(route->base_url, session->id, ticket);
	query->asking = true;
	return query;
}
