/* An input is the URL of an upstream proxy. */
#include "proxy/upstream.h"
#include "common/own.h"
#include "common/text.h"
#include "tests/fuzz/canonical.h"

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
#define CONNECT_START "CONNECT a.test:443 HTTP/1.1\r\nHost: a.test:443\r\n"
#define MARKER "Zq9"

/* Whatever the credentials hold, they add one whole header to a request and nothing else. */
static void check_connect(const struct upstream *upstream, bool has_credentials)
{
	AUTO_BUFFER struct buffer out = { 0 };

	REQUIRE(upstream_write_connect(upstream, &(struct host){ "a.test" }, PORT_HTTPS, &out) ==
		0);
	REQUIRE(buffer_terminate(&out) == 0);
	const char *rest = text_after((char *)out.data, CONNECT_START);
	REQUIRE(rest);

	if (has_credentials) {
		const char *coded = text_after(rest, "Proxy-Authorization: Basic ");
		REQUIRE(coded);
		size_t size = strspn(coded, BASE64_DIGITS);
		REQUIRE(size > 0 && size % 4 == 0);
		rest = text_after(coded + size, "\r\n");
	}
	REQUIRE(text_equal(rest, "\r\n"));
}

/* Any part of a mistyped URL may be the password, so a message must quote none. */
static void check_discretion(const char *url, size_t at)
{
	AUTO_FREE char *marked = must_format("%.*s" MARKER "%s", (int)at, url, url + at);
	struct upstream upstream;
	struct fault fault;

	REQUIRE(upstream_parse(marked, &upstream, &fault) == 0 ||
		!strcasestr(fault.message, MARKER));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer input = { 0 };
	struct upstream upstream;
	struct fault fault;

	fuzz_expand(data, size, &input);
	REQUIRE(buffer_terminate(&input) == 0);
	AUTO_FREE char *url = must_strdup((char *)input.data);

	check_discretion(url, strlen(url) / 2);
	if (upstream_parse(url, &upstream, &fault) < 0)
		return 0;

	const char *at = strrchr(url, '@');
	REQUIRE(upstream.port > 0);
	check_connect(&upstream, at != NULL);
	if (upstream.host.name[0]) {
		const char *name = at ? at + 1 : url + strlen("http://");

		require_canonical(&upstream.host);
		REQUIRE(strncasecmp(name, upstream.host.name, strlen(upstream.host.name)) == 0);
	}
	return 0;
}
