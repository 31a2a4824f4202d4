/*
 * A connection whose TLS handshake or request line has not come yet.
 *
 * libwebsockets 4.1 decodes a query while it parses, and takes %0A or %0D for the end of the line,
 * and ";" for "&". So we read that line first and encode its query a second time, and the library
 * hands the query back as it was sent.
 */
#pragma once

#include "common/buffer.h"
#include "common/limits.h"
#include "manager/tls.h"

#define ARRIVAL_LINE_MAX (16 * KIB)
#define ARRIVAL_TIMEOUT_S 10

/* What the listener that it came to speaks. */
enum arrival_port {
	ARRIVAL_PLAIN,
	ARRIVAL_TLS,
};

/*
 * Takes fd and tls, which is NULL if the client speaks none, as it may on either port. line is what
 * to give the library in place of the bytes that have been read.
 */
typedef void arrival_fn(int fd, enum arrival_port port, struct ssl_st *tls,
			const struct buffer *line);

/* Takes fd, and closes it if the line is too long or too late. */
void arrival_start(int fd, enum arrival_port port, arrival_fn *on_line);

void arrival_close_all(void);
