#include "tests/unit/unit.h"

#include <string.h>

#include "common/base64.h"
#include "common/own.h"
#include "common/percent.h"
#include "proxy/upstream.h"

#define ROUNDS 2000

static struct upstream parsed(const char *url)
{
	struct upstream upstream;
	struct fault fault;

	if (upstream_parse(url, &upstream, &fault) < 0)
		fail_msg("%s: %s", url, fault.message);
	return upstream;
}

static void test_names_and_addresses(void **state)
{
	(void)state;
	assert_int_equal(parsed(NULL).port, 0);
	assert_string_equal(parsed("HTTP://Proxy.Corp:3128/").host.name, "proxy.corp");
	assert_int_equal(parsed("http://proxy.corp:3128/").port, 3128);
	assert_string_equal(parsed("http://proxy.corp:3128").authorization, "");
	assert_string_equal(parsed("http://10.1.2.3:80").host.name, "");
	assert_int_equal(parsed("http://10.1.2.3:80").address.bytes[15], 3);
	assert_int_equal(parsed("http://[fd00::7]:80").address.bytes[15], 7);
}

static void test_credentials_as_people_type_them(void **state)
{
	(void)state;
	assert_string_equal(parsed("http://a@p:1").authorization,
			    "Proxy-Authorization: Basic YTo=\r\n");
	assert_string_equal(parsed("http://a:b@/:@p:1").authorization,
			    parsed("http://%61:b%40%2f%3A@p:1").authorization);
}

static void test_a_bad_url_is_explained_and_not_quoted(void **state)
{
	static const char *const cases[][2] = {
		{ "", "start with" },
		{ "https://a:hush@p:1", "start with" },
		{ "a:hush@p:1", "start with" },
		{ "http://a:hush", "port" },
		{ "http://a:hush@p", "port" },
		{ "http://a:hush@p:0", "port" },
		{ "http://a:hush@p:1/hush", "path" },
		{ "http://a:hush@:1", "host name" },
		{ "http://a:hush@::1:1", "host name" },
		{ "http://a:hush%@p:1", "stray %" },
		{ "http://a:hush%00@p:1", "stray %" },
		{ "http://a%3Ahush@p:1", "colon" },
	};
	struct upstream upstream;
	struct fault fault;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(upstream_parse(cases[i][0], &upstream, &fault), -EINVAL);
		assert_non_null(strstr(fault.message, cases[i][1]));
		assert_null(strstr(fault.message, "hush"));
	}
}

static void test_the_longest_url_is_kept_whole(void **state)
{
	int digits = UPSTREAM_URL_MAX - (int)strlen("http://@p:1");
	AUTO_FREE char *longest = must_format("http://%0*d@p:1", digits, 0);
	AUTO_FREE char *longer = must_format("%s0", longest);
	struct upstream upstream = parsed(longest);
	struct fault fault;

	(void)state;
	assert_non_null(strstr(upstream.authorization, "\r\n"));
	assert_int_equal(upstream_parse(longer, &upstream, &fault), -EINVAL);
}

static void test_any_password_comes_through(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int i = 0; i < ROUNDS; i++) {
		char pair[32] = "a:";
		AUTO_BUFFER struct buffer typed = { 0 };
		AUTO_BUFFER struct buffer sent = { 0 };

		unit_fill(&seed, (uint8_t *)pair + 2, unit_below(&seed, sizeof(pair) - 2));
		assert_int_equal(percent_encode(&typed, pair + 2), 0);

		AUTO_FREE char *url = must_format("http://a:%s@p:1", typed.data);
		struct upstream upstream = parsed(url);
		const char *value = strrchr(upstream.authorization, ' ') + 1;
		assert_int_equal(base64_decode(&sent, value, strlen(value)), 0);
		assert_int_equal(sent.size, strlen(pair));
		assert_memory_equal(sent.data, pair, sent.size);
	}
}

static void test_a_head_gains_the_host_and_the_credentials(void **state)
{
	const struct upstream upstream = parsed("http://a@p:1");
	AUTO_BUFFER struct buffer head = { 0 };

	(void)state;
	assert_int_equal(buffer_append_text(&head, "GET /@b HTTP/1.1\r\nHost: a.test\r\n\r\n"), 0);
	assert_int_equal(upstream_rewrite_head(&upstream, &(struct host){ "a.test" }, &head), 0);
	assert_int_equal(buffer_terminate(&head), 0);
	assert_string_equal(head.data, "GET http://a.test/@b HTTP/1.1\r\nHost: a.test\r\n"
				       "Proxy-Authorization: Basic YTo=\r\n\r\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_names_and_addresses),
		cmocka_unit_test(test_credentials_as_people_type_them),
		cmocka_unit_test(test_a_bad_url_is_explained_and_not_quoted),
		cmocka_unit_test(test_the_longest_url_is_kept_whole),
		cmocka_unit_test(test_any_password_comes_through),
		cmocka_unit_test(test_a_head_gains_the_host_and_the_credentials),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
