#include "proxy/tls.h"

#include <assert.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "common/limits.h"
#include "common/own.h"

/* An end that provokes answers and reads none of them would otherwise fill our memory. */
#define OUTGOING_MAX (4 * MIB)

struct tls {
	SSL *ssl;
	struct buffer outgoing;
	bool established;
	const char *problem;
};

struct tls *tls_new(SSL *ssl)
{
	BIO *in = BIO_new(BIO_s_mem());
	BIO *out = BIO_new(BIO_s_mem());

	if (!ssl || !in || !out) {
		SSL_free(ssl);
		BIO_free(in);
		BIO_free(out);
		return NULL;
	}
	SSL_set_bio(ssl, in, out);

	struct tls *tls = must_alloc(sizeof(*tls));
	tls->ssl = ssl;
	return tls;
}

void tls_free(struct tls *tls)
{
	if (!tls)
		return;
	SSL_free(tls->ssl);
	buffer_finish(&tls->outgoing);
	free(tls);
}

static int fail(struct tls *tls, const char *problem)
{
	if (!tls->problem)
		tls->problem = problem;
	return -EPROTO;
}

static int fail_as_reported(struct tls *tls)
{
	long verdict = SSL_get_verify_result(tls->ssl);

	if (verdict != X509_V_OK)
		return fail(tls, X509_verify_cert_error_string(verdict));
	return fail(tls, ERR_reason_error_string(ERR_peek_error()) ?: "protocol error");
}

/* Moves what OpenSSL has written to outgoing. */
static int collect(struct tls *tls)
{
	BIO *out = SSL_get_wbio(tls->ssl);
	char *data;
	long size = BIO_get_mem_data(out, &data);

	if (size <= 0)
		return 0;
	if (tls->outgoing.size > OUTGOING_MAX ||
	    buffer_append(&tls->outgoing, data, (size_t)size) < 0)
		return fail(tls, "too much is waiting to be sent");
	(void)BIO_reset(out);
	return 0;
}

/* r is what a handshake or a read has returned in place of progress. */
static int after_halt(struct tls *tls, int r)
{
	int error = SSL_get_error(tls->ssl, r);

	if (error == SSL_ERROR_WANT_READ)
		return 0;
	return error == SSL_ERROR_ZERO_RETURN ? 1 : fail_as_reported(tls);
}

static int decrypt(struct tls *tls, struct buffer *plain)
{
	static uint8_t record[SSL3_RT_MAX_PLAIN_LENGTH];
	int r;

	if (!tls->established && (r = SSL_do_handshake(tls->ssl)) != 1)
		return after_halt(tls, r);
	tls->established = true;

	while ((r = SSL_read(tls->ssl, record, sizeof(record))) > 0)
		if (buffer_append(plain, record, (size_t)r) < 0)
			return fail(tls, "there is no memory");
	return after_halt(tls, r);
}

int tls_receive(struct tls *tls, const void *data, size_t size, struct buffer *plain)
{
	size_t written;

	if (tls->problem)
		return -EPROTO;

	/* All connections share one queue of errors, and SSL_get_error reads it. */
	ERR_clear_error();
	if (size > 0 && !BIO_write_ex(SSL_get_rbio(tls->ssl), data, size, &written))
		return fail_as_reported(tls);

	int r = decrypt(tls, plain);
	return collect(tls) ?: r;
}

int tls_send(struct tls *tls, struct buffer *plain)
{
	size_t written;

	assert(tls->established);
	if (tls->problem)
		return -EPROTO;

	ERR_clear_error();
	if (!SSL_write_ex(tls->ssl, plain->data, plain->size, &written))
		return fail_as_reported(tls);
	buffer_consume(plain, written);
	return collect(tls);
}

void tls_say_farewell(struct tls *tls)
{
	if (!tls->established || tls->problem)
		return;
	SSL_shutdown(tls->ssl);
	(void)collect(tls);
}

void tls_omit_farewell(struct tls *tls)
{
	SSL_set_quiet_shutdown(tls->ssl, 1);
}

bool tls_heard_farewell(const struct tls *tls)
{
	return SSL_get_shutdown(tls->ssl) & SSL_RECEIVED_SHUTDOWN;
}

struct buffer *tls_outgoing(struct tls *tls)
{
	return &tls->outgoing;
}

bool tls_is_established(const struct tls *tls)
{
	return tls->established;
}

const char *tls_problem(const struct tls *tls)
{
	return tls->problem;
}
