/*
 * An input is what a TLS client has sent. It is also tried as the body of a hello, inside records
 * whose lengths are right, because mutation seldom keeps them so.
 */
#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "proxy/hello.h"
#include "tests/fuzz/canonical.h"

struct verdict {
	int result;
	struct host host;
};

static struct verdict judge(const struct buffer *wire)
{
	struct verdict verdict = { 0 };
	uint8_t *copy = fuzz_copy(wire->data, wire->size);

	verdict.result = hello_parse(copy, wire->size, &verdict.host);
	free(copy);
	return verdict;
}

static void require_same(const struct verdict *a, const struct verdict *b)
{
	REQUIRE(a->result == b->result && host_equal(&a->host, &b->host));
}

/* The proxy acts on the first verdict that it gets, so no later byte may change it. */
static void check_reads(struct pieces pieces, const struct verdict *whole)
{
	AUTO_BUFFER struct buffer wire = { 0 };
	struct verdict verdict = { 0 };

	while (verdict.result == 0 && pieces_next(&pieces, &wire))
		verdict = judge(&wire);
	require_same(&verdict, whole);
}

static int on_hello(SSL *tls, int *ret_alert, void *unused)
{
	const struct verdict *verdict = SSL_get_app_data(tls);
	const size_t before_name = 2 + 1 + 2;
	size_t length = strlen(verdict->host.name);
	const uint8_t *names;
	size_t size;

	(void)unused;
	REQUIRE(SSL_client_hello_get0_ext(tls, TLSEXT_TYPE_server_name, &names, &size));
	REQUIRE(size > before_name);
	REQUIRE(size - (names[size - 1] == '.') == before_name + length);
	REQUIRE(strncasecmp((const char *)names + before_name, verdict->host.name, length) == 0);

	*ret_alert = SSL_AD_CLOSE_NOTIFY;
	return SSL_CLIENT_HELLO_ERROR;
}

/* A real server either refuses the hello, or finds the same name in it. */
static void check_with_openssl(const struct buffer *wire, struct verdict *verdict)
{
	static SSL_CTX *context;

	if (!context) {
		context = SSL_CTX_new(TLS_server_method());
		REQUIRE(context);
		SSL_CTX_set_client_hello_cb(context, on_hello, NULL);
	}

	SSL *tls = SSL_new(context);
	REQUIRE(tls && SSL_set_app_data(tls, verdict));
	SSL_set_bio(tls, BIO_new_mem_buf(wire->data, (int)wire->size), BIO_new(BIO_s_null()));
	REQUIRE(SSL_accept(tls) <= 0);
	SSL_free(tls);
	ERR_clear_error();
}

static struct verdict check_wire(const struct buffer *wire)
{
	struct verdict verdict = judge(wire);
	int r = verdict.result;

	REQUIRE(r == 1 || r == 0 || r == -ENOENT || r == -EBADMSG || r == -EMSGSIZE);
	REQUIRE(r != 0 || wire->size < HELLO_WIRE_MAX);
	check_reads(pieces_uneven(wire->data, wire->size), &verdict);
	if (r == 1) {
		require_canonical(&verdict.host);
		check_with_openssl(wire, &verdict);
	}
	return verdict;
}

/* Puts each piece in a record of its own. */
static struct verdict check_records(struct pieces pieces)
{
	AUTO_BUFFER struct buffer wire = { 0 };
	uint8_t header[] = { SSL3_RT_HANDSHAKE, SSL3_VERSION_MAJOR, 1, 0, 0 };

	while (pieces.size > 0) {
		size_t start = wire.size;

		REQUIRE(buffer_append(&wire, header, sizeof(header)) == 0);
		pieces_next(&pieces, &wire);
		size_t size = wire.size - start - sizeof(header);
		wire.data[start + 3] = (uint8_t)(size >> 8);
		wire.data[start + 4] = (uint8_t)size;
	}
	return check_wire(&wire);
}

/* How a hello is cut into records makes no difference. */
static void check_body(const struct buffer *body)
{
	uint8_t header[] = { SSL3_MT_CLIENT_HELLO, 0, (uint8_t)(body->size >> 8),
			     (uint8_t)body->size };
	AUTO_BUFFER struct buffer message = { 0 };

	if (body->size > HELLO_MESSAGE_MAX - sizeof(header))
		return;
	REQUIRE(buffer_append(&message, header, sizeof(header)) == 0);
	REQUIRE(buffer_append(&message, body->data, body->size) == 0);

	struct verdict whole = check_records(pieces_whole(message.data, message.size));
	struct verdict uneven = check_records(pieces_uneven(message.data, message.size));
	struct verdict finest = check_records(pieces_finest(message.data, message.size));
	REQUIRE(whole.result != 0 && whole.result != -EMSGSIZE);
	require_same(&uneven, &whole);
	require_same(&finest, &whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer input = { 0 };

	fuzz_expand(data, size, &input);
	struct verdict verdict = check_wire(&input);
	check_reads(pieces_finest(input.data, input.size), &verdict);
	check_body(&input);
	return 0;
}
