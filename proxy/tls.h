/* One end of a TLS connection, as a filter between buffers. No I/O. */
#pragma once

#include <openssl/types.h>
#include <stdbool.h>

#include "common/buffer.h"

struct tls;

/* Takes ssl, which has been set to accept or to connect. Returns NULL for NULL, or on failure. */
struct tls *tls_new(SSL *ssl);
void tls_free(struct tls *tls);

/*
 * Takes bytes from the other end, goes on with the handshake, and appends to plain all that can be
 * decrypted. With no bytes it lets a client begin. Returns 1 once the other end has said that it
 * sends no more, and -EPROTO after a failure.
 */
int tls_receive(struct tls *tls, const void *data, size_t size, struct buffer *plain);

/* Consumes all of plain. The handshake must be over, so nothing goes to an unverified server. */
int tls_send(struct tls *tls, struct buffer *plain);

/* Tells the other end that the stream is whole, unless tls_omit_farewell was called. */
void tls_say_farewell(struct tls *tls);
void tls_omit_farewell(struct tls *tls);
bool tls_heard_farewell(const struct tls *tls);

/* What waits to be sent to the other end. The caller consumes it. */
struct buffer *tls_outgoing(struct tls *tls);

bool tls_is_established(const struct tls *tls);

/* A fixed text, such as "certificate has expired", or NULL if nothing has failed. */
const char *tls_problem(const struct tls *tls);
