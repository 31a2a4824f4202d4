/*
 * Who the proxy is to the session, and whom it believes among servers. Each of the two is set up
 * when a connection first needs it.
 */
#pragma once

#include "common/loop.h"
#include "common/peer.h"
#include "proxy/authority.h"
#include "proxy/tls.h"

/* Why the proxy answers a handshake itself. Each has an allowance of its own. */
enum trust_purpose {
	TRUST_FOR_REFUSAL,
	TRUST_FOR_SECRET,
	TRUST_PURPOSE_COUNT,
};

struct trust;

/* Borrows both. NULL if the authority cannot be made. */
struct trust *trust_new(struct authority_store *store, struct peer *keeper);
void trust_free(struct trust *trust);

/* As authority_certificate. */
json_t *trust_certificate(const struct trust *trust);

/*
 * Asks the keeper for the host's certificate authorities, and holds on to `extra`, a list of more
 * as the base64 of DER. The keeper answers in order, so they are here before any port that is asked
 * for afterwards. Until then no server is believed. on_done may be NULL.
 */
void trust_fetch_roots(struct trust *trust, json_t *extra, loop_fn *on_done, void *context);

/* Plays host to a client. -EBUSY if the purpose has used up its handshakes for the moment. */
int trust_accept(struct trust *trust, const struct host *host, enum trust_purpose purpose,
		 uint64_t now_ms, struct tls **ret);

/* The handshake succeeds only with a server that proves to be host. */
int trust_connect(struct trust *trust, const struct host *host, struct tls **ret);
