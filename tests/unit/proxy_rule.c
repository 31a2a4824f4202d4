#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

#include "common/own.h"
#include "proxy/rule.h"

static void assert_reads_as(const char *typed, const char *canonical)
{
	char text[RULE_TEXT_SIZE];
	struct fault fault;
	struct rule rule;

	if (rule_parse(typed, strlen(typed), &rule, &fault) < 0)
		fail_msg("%s", fault.message);
	rule_format(&rule, text);
	assert_string_equal(text, canonical);
}

static void test_rules_mean_what_they_seem_to(void **state)
{
	static const char *const cases[][2] = {
		{ "https://Example.com/", "example.com" },
		{ "HTTP://example.com:8080", "example.com:8080" },
		{ " \texample.COM. \r\n", "example.com" },
		{ "example.com.:443", "example.com:443" },
		{ "*.Example.com:22", "*.example.com:22" },
		{ "\u00a0example.com\u200b\u3000", "example.com" },
		{ "https://*.Example.com./", "*.example.com" },
		{ "my_bucket.example.com", "my_bucket.example.com" },
		{ "my_bucket.bücher.example", "my_bucket.xn--bcher-kva.example" },
		{ "*", "*" },
		{ "*:5432", "*:5432" },
		{ "intranet", "intranet" },
		{ "Bücher.example", "xn--bcher-kva.example" },
		{ "*.straße.example。", "*.xn--strae-oqa.example" },
		{ "r1---sn.example.com", "r1---sn.example.com" },
		{ "1.2.3.example", "1.2.3.example" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_reads_as(cases[i][0], cases[i][1]);
}

static void test_a_bad_rule_is_named_with_one_that_works(void **state)
{
	static const char *const cases[][2] = {
		{ "https://a.example/login?x=1", "write \"a.example\"" },
		{ "a.example:81/*", "write \"a.example:81\"" },
		{ "*a.example", "write \"*.a.example\"" },
		{ "a.example*", "write \"a.example\"" },
		{ "*.a.example*", "write \"*.a.example\"" },
		{ ".a.example", "write \"*.a.example\"" },
		{ "api-*-eu.a.example", "write \"*.a.example\"" },
		{ "*.*.a.example", "write \"*.a.example\"" },
		{ "ssh://a.example:22", "write \"a.example:22\"" },
		{ "me@a.example", "write \"a.example\"" },
		{ "a.example, b.example", "write \"a.example\"" },
		{ "a.example:0", "1 to 65535" },
		{ "a.example:65536", "1 to 65535" },
		{ "a.example:", "1 to 65535" },
		{ "example.*", "such as" },
		{ "*/path", "such as" },
		{ "", "such as" },
		{ "10.0.0.1", "--map-host" },
		{ "[::1]:80", "--map-host" },
	};
	struct fault fault;
	struct rule rule;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *quoted = must_format("\"%s\"", cases[i][0]);

		assert_int_equal(rule_parse(cases[i][0], strlen(cases[i][0]), &rule, &fault),
				 -EINVAL);
		assert_int_equal(fault.kind, FAULT_INVALID_PARAMS);
		if (!strstr(fault.message, quoted) || !strstr(fault.message, cases[i][1]))
			fail_msg("%s", fault.message);
	}
}

static void test_what_is_not_a_name(void **state)
{
	static const char *const malformed[] = {
		"",    ".",    "a..b", ".a",  "a..", "[a]",  "a]",	   "a%2eb",
		"a b", "a\nb", "u@a",  "a+b", "-a",  "a:80", "\xc3\xbc.a",
	};
	static const char *const numeric[] = { "127.0.0.1", "2130706433", "0x7F.1", "a.0x",
					       "1.1." };
	struct host host;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_int_equal(host_parse(malformed[i], strlen(malformed[i]), &host), -EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(numeric); i++)
		assert_int_equal(host_parse(numeric[i], strlen(numeric[i]), &host), -EAFNOSUPPORT);
	assert_int_equal(host_parse("a.example\0.b", 12, &host), -EINVAL);
}

static void test_lengths_at_their_limits(void **state)
{
	char name[HOST_NAME_LENGTH_MAX + 1];
	struct host host;

	(void)state;
	memset(name, 'a', sizeof(name));
	assert_int_equal(host_parse(name, HOST_LABEL_MAX, &host), 0);
	assert_int_equal(host_parse(name, HOST_LABEL_MAX + 1, &host), -EINVAL);

	for (size_t i = 50; i < sizeof(name); i += 50)
		name[i] = '.';
	assert_int_equal(host_parse(name, sizeof(name) - 1, &host), 0);
	assert_int_equal(host_parse(name, sizeof(name), &host), -EINVAL);
	name[sizeof(name) - 1] = '.';
	assert_int_equal(host_parse(name, sizeof(name), &host), 0);
}

/* Whatever is typed, the canonical form and any suggestion are rules that read as themselves. */
static void test_random_text(void **state)
{
	static const char *const pieces[] = { "a", "Bc", "d", ".", ".", "*", ":",    "80",	"/",
					      "-", " ",	 "@", "ü", "%", "[", "\xff", "https://" };
	size_t accepted = 0, suggested = 0;
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 30000; round++) {
		AUTO_FREE char *typed = must_alloc(100);
		char text[RULE_TEXT_SIZE];
		struct fault fault;
		struct rule rule;

		for (size_t left = unit_below(&seed, 7), size = 0; left > 0; left--)
			size += (size_t)sprintf(typed + size, "%s",
						pieces[unit_below(&seed, ARRAY_SIZE(pieces))]);

		if (rule_parse(typed, strlen(typed), &rule, &fault) == 0) {
			rule_format(&rule, text);
			assert_int_equal(strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-.*:"),
					 strlen(text));
			accepted++;
		} else {
			const char *advice = strstr(fault.message, "write \"");
			if (!advice || sscanf(advice, "write \"%99[^\"]", text) != 1)
				continue;
			suggested++;
		}
		assert_reads_as(text, text);
	}
	assert_true(accepted > 1000 && suggested > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_rules_mean_what_they_seem_to),
		cmocka_unit_test(test_a_bad_rule_is_named_with_one_that_works),
		cmocka_unit_test(test_what_is_not_a_name),
		cmocka_unit_test(test_lengths_at_their_limits),
		cmocka_unit_test(test_random_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
