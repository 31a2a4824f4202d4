/* json/version, by which a CDP client that was given an HTTP address finds the WebSocket. */
#pragma once

#include "manager/http.h"
#include "manager/session.h"

struct http_cdp;

/* It answers through http, which owns it. */
struct http_cdp *http_cdp_new(struct http *http, const struct route *route);
void http_cdp_free(struct http_cdp *query);

/* The WebSocket's address, as a JSON string. */
json_t *http_cdp_url(const char *base_url, const char *session_id, const char *ticket);
