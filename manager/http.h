/* One plain HTTP request and its response. The connection closes after it. */
#pragma once

#include <libwebsockets.h>

#include "manager/route.h"

struct http;

/* Starts on a request whose headers have been read. The caller keeps policy alive. */
struct http *http_new(struct lws *wsi, const struct route_policy *policy, const struct route *route,
		      enum route_verb verb);
void http_free(struct http *http);

/* As callbacks of libwebsockets do, these return -1 to close the connection. */
int http_on_body(struct http *http, const void *data, size_t size);
int http_on_body_end(struct http *http);
int http_on_writable(struct http *http);

/* For what serves a route. Sends 100 Continue, if the client waits for that. */
void http_ask_for_body(struct http *http);

/* Each of these is the one response. The first takes json. */
void http_respond_json(struct http *http, json_t *json);
void http_fail(struct http *http, int status, const struct fault *fault);

/* The body then comes from http_files_refill. headers is whole lines. */
void http_respond_stream(struct http *http, const char *type, uint64_t size, const char *headers);

/* Refuses an upgrade. The response is written at once, and the caller then closes. */
void http_refuse_upgrade(struct lws *wsi, const struct route *route);
