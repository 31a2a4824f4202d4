#include <openssl/ssl.h>

#include "common/own.h"
#include "proxy/trust.h"
#include "tests/unit/unit.h"

static const struct host site = { "site.test" };

/* A client that trusts only the authority in store. */
static struct tls *client_new(const struct authority_store *store, const char *name)
{
	SSL_CTX *context = SSL_CTX_new(TLS_client_method());
	assert_non_null(context);

	X509 *root = d2i_X509(NULL, &(const uint8_t *){ store->certificate },
			      (long)store->certificate_size);
	X509_STORE_add_cert(SSL_CTX_get_cert_store(context), root);
	X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_X509_STRICT);
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);

	SSL *ssl = SSL_new(context);
	SSL_set_connect_state(ssl);
	SSL_set1_host(ssl, name);
	X509_free(root);
	SSL_CTX_free(context);
	return tls_new(ssl);
}

/* A byte at a time. Returns what the last of them gave. */
static int carry(struct tls *from, struct tls *to, struct buffer *plain)
{
	struct buffer *wire = tls_outgoing(from);
	int r = tls_receive(to, NULL, 0, plain);

	for (; wire->size > 0; buffer_consume(wire, 1))
		r = tls_receive(to, wire->data, 1, plain);
	return r;
}

/* Takes client. Returns its problem, or NULL once a message and a farewell have reached it. */
static const char *converse(struct trust *trust, struct tls *client)
{
	AUTO_BUFFER struct buffer said = { 0 };
	AUTO_BUFFER struct buffer heard = { 0 };
	struct tls *server;

	assert_int_equal(trust_accept(trust, &site, TRUST_FOR_SECRET, 0, &server), 0);
	for (int i = 0; i < 2; i++) {
		carry(server, client, &heard);
		carry(client, server, &heard);
	}

	const char *problem = tls_problem(client);
	assert_int_equal(tls_is_established(client), !problem);
	if (!problem) {
		buffer_append_text(&said, "hello");
		assert_int_equal(tls_send(server, &said), 0);
		tls_say_farewell(server);
		assert_int_equal(carry(server, client, &heard), 1);
		assert_int_equal(heard.size, 5);
		assert_memory_equal(heard.data, "hello", 5);
	}
	tls_free(server);
	tls_free(client);
	return problem;
}

static void test_a_certificate_is_good_for_one_name_and_one_session(void **state)
{
	struct authority_store store = { 0 };
	struct authority_store other_store = { 0 };
	struct trust *trust = trust_new(&store, NULL);
	struct trust *other = trust_new(&other_store, NULL);
	struct trust *restarted = trust_new(&store, NULL);

	(void)state;
	assert_null(converse(trust, client_new(&store, "site.test")));
	assert_null(converse(restarted, client_new(&store, "site.test")));
	assert_string_equal(converse(trust, client_new(&store, "other.test")), "hostname mismatch");
	assert_non_null(converse(other, client_new(&store, "site.test")));
	trust_free(trust);
	trust_free(other);
	trust_free(restarted);
}

static void test_no_server_is_believed_without_roots(void **state)
{
	struct authority_store store = { 0 };
	struct trust *trust = trust_new(&store, NULL);
	struct tls *client;

	(void)state;
	assert_int_equal(trust_connect(trust, &site, &client), 0);
	assert_string_equal(converse(trust, client), "unable to get local issuer certificate");
	trust_free(trust);
}

static size_t handshakes_granted(struct trust *trust, enum trust_purpose purpose, uint64_t now_ms)
{
	struct tls *tls;
	size_t count = 0;

	for (; trust_accept(trust, &site, purpose, now_ms, &tls) == 0; count++)
		tls_free(tls);
	return count;
}

static void test_handshakes_are_rationed(void **state)
{
	struct authority_store store = { 0 };
	struct trust *trust = trust_new(&store, NULL);

	(void)state;
	assert_int_equal(handshakes_granted(trust, TRUST_FOR_REFUSAL, 5000), 200);
	assert_int_equal(handshakes_granted(trust, TRUST_FOR_SECRET, 5000), 2048);
	assert_int_equal(handshakes_granted(trust, TRUST_FOR_REFUSAL, 6000), 20);
	assert_int_equal(handshakes_granted(trust, TRUST_FOR_REFUSAL, 9999999), 200);
	trust_free(trust);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_certificate_is_good_for_one_name_and_one_session),
		cmocka_unit_test(test_no_server_is_believed_without_roots),
		cmocka_unit_test(test_handshakes_are_rationed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
