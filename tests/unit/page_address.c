#include "tests/unit/unit.h"

#include <string.h>

#include "common/own.h"
#include "common/text.h"
#include "session/page/address.h"

static void test_what_people_type(void **state)
{
	static const char *const cases[][2] = {
		{ "example.com", "https://example.com" },
		{ " example.com/a b?c=d:e\n", "https://example.com/a b?c=d:e" },
		{ "example.com:8443/x", "https://example.com:8443/x" },
		{ "//example.com", "https://example.com" },
		{ "bücher.example", "https://bücher.example" },
		{ "localhost:3000", "http://localhost:3000" },
		{ "app.LOCALHOST/x", "http://app.LOCALHOST/x" },
		{ "localhost.example.com", "https://localhost.example.com" },
		{ "127.0.0.1:80", "http://127.0.0.1:80" },
		{ "127.example.com", "https://127.example.com" },
		{ "[::1]:8000", "http://[::1]:8000" },
		{ "HTTP://example.com", "HTTP://example.com" },
		{ "data:text/html,a b", "data:text/html,a b" },
		{ "/home/agent/a.html", "file:///home/agent/a.html" },
		{ "", NULL },
		{ "two words", NULL },
		{ "./a.html", NULL },
		{ "?q", NULL },
		{ "javascript:1+1", NULL },
		{ "mailto:a@example.com", NULL },
		{ "htps://example.com", NULL },
	};
	struct fault fault;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *url = NULL;

		(void)address_complete(cases[i][0], &url, &fault);
		assert_string_equal(url ?: "refused", cases[i][1] ?: "refused");
	}
}

static void test_a_completed_address_stays_as_it_is(void **state)
{
	static const char *const pieces[] = {
		"http:", "javascript", ":", "/", "//", ".", " ", "1", "a", "localhost", "?", "\xff",
	};
	uint64_t seed = 1;
	struct fault fault;

	(void)state;
	for (int i = 0; i < 20000; i++) {
		AUTO_BUFFER struct buffer given = { 0 };
		AUTO_FREE char *url = NULL;
		AUTO_FREE char *again = NULL;

		for (size_t count = unit_below(&seed, 7); count > 0; count--)
			buffer_append_text(&given, pieces[unit_below(&seed, ARRAY_SIZE(pieces))]);
		assert_int_equal(buffer_terminate(&given), 0);
		if (address_complete((char *)given.data, &url, &fault) < 0)
			continue;
		assert_true(text_after(url, "http") || text_after(url, "file:"));
		assert_int_equal(address_complete(url, &again, &fault), 0);
		assert_string_equal(again, url);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_what_people_type),
		cmocka_unit_test(test_a_completed_address_stays_as_it_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
