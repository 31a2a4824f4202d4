/* libwebsockets on the loop: accepts connections, and hands each request to what serves it. */
#pragma once

#include "manager/route.h"

/* The most that is read or written in one go. */
#define SERVER_PIECE_SIZE (256 * KIB)

struct lws;

/* Loads the library's plug-in, and so comes before anything is given up. Keep policy alive. */
int server_init(const struct route_policy *policy, struct fault *fault);

/* Starts accepting. tls_fd is -1 if there is no such listener. The caller keeps both. */
void server_accept(int plain_fd, int tls_fd);

/* Closes every connection. Then let the loop run dry, and call server_finish. */
void server_stop(void);
void server_finish(void);

/* Drops the connection after that long, or at once for 0. Safe outside the library's callbacks. */
void server_close_after(struct lws *wsi, int seconds);

/* Returns the bytes of a value in a request's query, to be freed. NULL if missing or malformed. */
char *server_copy_query_value(struct lws *wsi, const char *name_and_equals);
