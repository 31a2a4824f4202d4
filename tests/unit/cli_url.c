#include "tests/unit/unit.h"

#include <string.h>

#include "clients/cli/url.h"
#include "common/own.h"

static struct url parsed(const char *text)
{
	struct url url;

	assert_int_equal(url_parse(text, &url), 0);
	return url;
}

static bool same(const char *a, const char *b)
{
	struct url first = parsed(a), second = parsed(b);

	return url_equal(&first, &second);
}

static void test_parts(void **state)
{
	struct url url = parsed("https://[::1]:7700/a/b//");

	(void)state;
	assert_true(url.tls);
	assert_string_equal(url.host, "::1");
	assert_string_equal(url.authority, "[::1]:7700");
	assert_int_equal(url.port, 7700);
	assert_string_equal(url.prefix, "/a/b");
}

static void test_equality(void **state)
{
	(void)state;
	assert_true(same("http://Box.test/", "http://box.test:80"));
	assert_true(same("https://box.test", "https://box.test:443"));
	assert_false(same("http://box.test:443", "https://box.test"));
	assert_false(same("http://box.test:1", "http://box.test:2"));
	assert_false(same("http://box.test", "http://box.test.other.test"));
	assert_false(same("http://box.test/a", "http://box.test/b"));
}

static void test_malformed(void **state)
{
	static const char *const malformed[] = {
		"",	      "box:7700",      "ws://box",	     "http://",
		"http://:1",  "http://box:",   "http://box:0",	     "http://box:65536",
		"http://a@b", "http://[::1",   "http://[::1]x",	     "http://+/run/socket",
		"http://a b", "http://box/?q", "http://box/#ticket", "http://box/\r\nX: y",
	};
	AUTO_FREE char *long_host = must_format("http://%0*d", URL_AUTHORITY_SIZE, 0);
	AUTO_FREE char *long_path = must_format("http://box/%0*d", URL_PREFIX_SIZE - 1, 0);
	struct url url;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_int_equal(url_parse(malformed[i], &url), -EINVAL);
	assert_int_equal(url_parse(long_host, &url), -EINVAL);
	assert_int_equal(url_parse(long_path, &url), -EINVAL);
}

static void test_what_is_accepted_is_safe_and_formats_back(void **state)
{
	static const char noise[] = "aa11..::[]//@ \r\n?#";
	uint64_t seed = 8;
	int accepted = 0;

	(void)state;
	for (int round = 0; round < 50000; round++) {
		char text[20] = "http://";
		struct url url;

		for (size_t i = 7, end = 8 + unit_below(&seed, 10); i < end; i++)
			text[i] = noise[unit_below(&seed, strlen(noise))];
		if (url_parse(text, &url) < 0)
			continue;

		AUTO_FREE char *formatted = url_format(&url);
		assert_null(strpbrk(text, "@ \r\n?#"));
		assert_true(same(text, formatted));
		accepted++;
	}
	assert_true(accepted > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_parts),
		cmocka_unit_test(test_equality),
		cmocka_unit_test(test_malformed),
		cmocka_unit_test(test_what_is_accepted_is_safe_and_formats_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
