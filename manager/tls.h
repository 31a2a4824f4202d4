/* The manager's certificate, and TLS on a non-blocking socket. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/fault.h"
#include "common/limits.h"

/* What every handshake begins with, and no request does. */
#define TLS_FIRST_BYTE 0x16

/* The most that one record holds. A read with this much room leaves nothing of it behind. */
#define TLS_RECORD_MAX (16 * KIB)

struct ssl_st;

/* Reads both files, and so comes before root is given up. */
int tls_init(const char *certificate_path, const char *key_path, struct fault *fault);
void tls_finish(void);

/* Whether the certificate is valid for a host, as a URL has it. False if there is none. */
bool tls_covers(const char *host);

/* The certificate's first name that is no wildcard, to be freed, or NULL. */
char *tls_first_name(void);

/* The caller keeps fd. Returns NULL if memory has run out. */
struct ssl_st *tls_new(int fd);
void tls_free(struct ssl_st *tls);

/* Returns 0 once it is done, WATCH_READ or WATCH_WRITE for what it waits for, or -EPROTO. */
int tls_handshake(struct ssl_st *tls);

/* Like recv and send, errno included. After a short send, the next has to begin with the rest. */
ssize_t tls_recv(struct ssl_st *tls, void *data, size_t size, int flags);
ssize_t tls_send(struct ssl_st *tls, const void *data, size_t size);

/* Whether bytes wait that have left the socket, so that no event will tell of them. */
bool tls_has_unread(const struct ssl_st *tls);

/* Tells the client that nothing follows, if the socket has room for that. */
void tls_say_goodbye(struct ssl_st *tls);
