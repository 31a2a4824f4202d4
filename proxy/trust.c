#include "proxy/trust.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "common/base64.h"
#include "common/log.h"
#include "common/own.h"

#define KEEPER_TIMEOUT_MS 30000

/* As ALPN lists them. Requests are read one by one, and only HTTP/1 lets us. */
static const uint8_t protocols[] = "\x08http/1.1\x08http/1.0";

/* A handshake costs a signature or two, and the proxy's time is not charged to the session. */
static const struct allowance {
	uint64_t burst;
	uint64_t interval_ms;
} allowances[TRUST_PURPOSE_COUNT] = {
	[TRUST_FOR_REFUSAL] = { 200, 50 },
	[TRUST_FOR_SECRET] = { 2048, 5 },
};

struct trust {
	struct authority *authority;
	struct peer *keeper;
	SSL_CTX *as_server;
	SSL_CTX *as_client;

	/* When each allowance will be whole again. */
	uint64_t repaid_at_ms[TRUST_PURPOSE_COUNT];

	/* Until as_client has been made from them. */
	struct buffer host_roots;
	json_t *extra_roots;
};

struct trust *trust_new(struct authority_store *store, struct peer *keeper)
{
	struct authority *authority = authority_new(store);
	if (!authority)
		return NULL;

	struct trust *trust = must_alloc(sizeof(*trust));
	trust->authority = authority;
	trust->keeper = keeper;
	return trust;
}

void trust_free(struct trust *trust)
{
	if (!trust)
		return;
	authority_free(trust->authority);
	SSL_CTX_free(trust->as_server);
	SSL_CTX_free(trust->as_client);
	buffer_finish(&trust->host_roots);
	json_decref(trust->extra_roots);
	free(trust);
}

json_t *trust_certificate(const struct trust *trust)
{
	return authority_certificate(trust->authority);
}

struct fetch {
	struct trust *trust;
	loop_fn *on_done;
	void *context;
};

static void on_roots(struct peer_answer *answer, void *context)
{
	AUTO_FREE struct fetch *fetch = context;
	struct trust *trust = fetch->trust;

	SSL_CTX_free(take_ptr(&trust->as_client));
	buffer_finish(&trust->host_roots);
	if (answer->fault)
		log_line("has no certificate authorities of the host: %s", answer->fault->message);
	else if (buffer_append(&trust->host_roots, answer->data, answer->size) < 0)
		log_line("has no memory for the host's certificate authorities");
	if (fetch->on_done)
		fetch->on_done(fetch->context);
}

void trust_fetch_roots(struct trust *trust, json_t *extra, loop_fn *on_done, void *context)
{
	struct fetch *fetch = must_alloc(sizeof(*fetch));
	const struct peer_request request = {
		.method = "roots.read",
		.on_answer = on_roots,
		.context = fetch,
		.timeout_ms = KEEPER_TIMEOUT_MS,
	};

	*fetch = (struct fetch){ trust, on_done, context };
	json_decref(trust->extra_roots);
	trust->extra_roots = json_incref(extra);
	peer_ask(trust->keeper, &request);
}

static SSL_CTX *context_new(const SSL_METHOD *method)
{
	SSL_CTX *context = SSL_CTX_new(method);
	if (!context)
		return NULL;

	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_security_level(context, 2);
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
	return context;
}

static int on_protocols(SSL *ssl, const uint8_t **ret, uint8_t *ret_size, const uint8_t *offered,
			unsigned int size, void *context)
{
	(void)ssl;
	(void)context;
	return SSL_select_next_proto((uint8_t **)ret, ret_size, protocols, sizeof(protocols) - 1,
				     offered, size) == OPENSSL_NPN_NEGOTIATED
		       ? SSL_TLSEXT_ERR_OK
		       : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static bool spend(struct trust *trust, enum trust_purpose purpose, uint64_t now_ms)
{
	const struct allowance *allowance = &allowances[purpose];
	uint64_t *repaid_at_ms = &trust->repaid_at_ms[purpose];
	uint64_t debt_ms =
		(*repaid_at_ms > now_ms ? *repaid_at_ms - now_ms : 0) + allowance->interval_ms;

	if (debt_ms > allowance->burst * allowance->interval_ms)
		return false;
	*repaid_at_ms = now_ms + debt_ms;
	return true;
}

/* Takes ssl, which is ready if ok. */
static int hand_over(SSL *ssl, bool ok, struct tls **ret)
{
	if (!ok)
		SSL_free(take_ptr(&ssl));

	struct tls *tls = tls_new(ssl);
	if (!tls)
		return -ENOMEM;
	*ret = tls;
	return 0;
}

int trust_accept(struct trust *trust, const struct host *host, enum trust_purpose purpose,
		 uint64_t now_ms, struct tls **ret)
{
	X509 *certificate;
	EVP_PKEY *key;

	if (!spend(trust, purpose, now_ms))
		return -EBUSY;
	if (!trust->as_server && (trust->as_server = context_new(TLS_server_method())))
		SSL_CTX_set_alpn_select_cb(trust->as_server, on_protocols, NULL);
	if (!trust->as_server || authority_issue(trust->authority, host, &certificate, &key) < 0)
		return -ENOMEM;

	SSL *ssl = SSL_new(trust->as_server);
	if (ssl)
		SSL_set_accept_state(ssl);
	return hand_over(ssl, ssl && SSL_use_cert_and_key(ssl, certificate, key, NULL, 1), ret);
}

/* Takes certificate, which may be NULL. */
static void add_root(X509_STORE *store, X509 *certificate)
{
	if (certificate)
		X509_STORE_add_cert(store, certificate);
	X509_free(certificate);
}

/* An entry that cannot be read is passed over, and costs only the servers that rely on it. */
static void add_host_roots(X509_STORE *store, const struct buffer *pem)
{
	BIO *text = pem->size > 0 ? BIO_new_mem_buf(pem->data, (int)pem->size) : NULL;

	for (size_t left = SIZE_MAX; text && BIO_ctrl_pending(text) < left;) {
		left = BIO_ctrl_pending(text);
		add_root(store, PEM_read_bio_X509(text, NULL, NULL, ""));
	}
	BIO_free(text);
}

static void add_extra_roots(X509_STORE *store, const json_t *list)
{
	const json_t *text;
	size_t i;

	json_array_foreach(list, i, text) {
		AUTO_BUFFER struct buffer der = { 0 };

		if (base64_decode(&der, json_string_value(text), json_string_length(text)) == 0)
			add_root(store,
				 d2i_X509(NULL, &(const uint8_t *){ der.data }, (long)der.size));
	}
}

static SSL_CTX *client_context(struct trust *trust)
{
	if (trust->as_client || !(trust->as_client = context_new(TLS_client_method())))
		return trust->as_client;

	X509_STORE *store = SSL_CTX_get_cert_store(trust->as_client);
	add_host_roots(store, &trust->host_roots);
	add_extra_roots(store, trust->extra_roots);
	buffer_finish(&trust->host_roots);

	/* A company often hands out the authority that signs, and not the root above it. */
	X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
	SSL_CTX_set_verify(trust->as_client, SSL_VERIFY_PEER, NULL);
	return trust->as_client;
}

int trust_connect(struct trust *trust, const struct host *host, struct tls **ret)
{
	SSL_CTX *context = client_context(trust);
	SSL *ssl = context ? SSL_new(context) : NULL;
	if (!ssl)
		return -ENOMEM;

	SSL_set_connect_state(ssl);
	SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
				       X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
	return hand_over(
		ssl, SSL_set_tlsext_host_name(ssl, host->name) && SSL_set1_host(ssl, host->name),
		ret);
}
