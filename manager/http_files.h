/* GET and PUT of /v1/sessions/ID/files: a file streamed between an HTTP client and a session. */
#pragma once

#include "manager/http.h"

struct http_files;

/* Answers through http, which owns the result. body_size is a PUT's. Returns NULL if it refused. */
struct http_files *http_files_new(struct http *http, struct lws *wsi, const struct route *route,
				  enum route_verb verb, uint64_t body_size);
void http_files_free(struct http_files *files);

/* Ends the transfer with that fault, unless it has ended. */
void http_files_abort(struct http_files *files, const struct fault *fault);

/* Takes the next piece of a PUT's body. Returns -1 to close the connection. */
int http_files_on_body(struct http_files *files, const void *data, size_t size);

/* Appends the next piece of a GET's body, if one is there. Returns false if none will follow. */
bool http_files_refill(struct http_files *files, struct buffer *body);
