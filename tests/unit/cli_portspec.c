#include "tests/unit/unit.h"

#include "clients/cli/portspec.h"
#include "common/own.h"

static void check(const struct portspec *spec, int inside, const char *host, int outside)
{
	assert_int_equal(spec->inside, inside);
	assert_string_equal(spec->host, host);
	assert_int_equal(spec->outside, outside);
}

static void test_forward(void **state)
{
	static const char *const bad[] = { "",	   "0",	  "65536", ":80", "80:",
					   "80:0", "+80", "1:2:3", "a" };
	struct portspec spec;

	(void)state;
	assert_int_equal(portspec_parse_forward("3000", &spec), 0);
	check(&spec, 3000, "localhost", 3000);
	assert_int_equal(portspec_parse_forward("0:65535", &spec), 0);
	check(&spec, 65535, "localhost", 0);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(portspec_parse_forward(bad[i], &spec), -EINVAL);
}

static void test_expose(void **state)
{
	static const char *const bad[] = { "",	     "0",     "1:0",	"1::2",	   "1:::1:2",
					   "1:[]:2", "1:[:2", "1:host", "1:[a]b:2" };
	struct portspec spec;

	(void)state;
	assert_int_equal(portspec_parse_expose("3000", &spec), 0);
	check(&spec, 3000, "localhost", 3000);
	assert_int_equal(portspec_parse_expose("80:8080", &spec), 0);
	check(&spec, 80, "localhost", 8080);
	assert_int_equal(portspec_parse_expose("80:db.test:5432", &spec), 0);
	check(&spec, 80, "db.test", 5432);
	assert_int_equal(portspec_parse_expose("80:[::1]:1", &spec), 0);
	check(&spec, 80, "::1", 1);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(portspec_parse_expose(bad[i], &spec), -EINVAL);
}

static void test_what_parses_comes_back(void **state)
{
	static const char alphabet[] = "0119:::[]a";
	uint64_t seed = 5;
	int parsed = 0;

	(void)state;
	for (int round = 0; round < 100000; round++) {
		char word[12] = "";
		struct portspec first, second;

		for (size_t i = unit_below(&seed, sizeof(word)); i-- > 0;)
			word[i] = alphabet[unit_below(&seed, sizeof(alphabet) - 1)];
		if (portspec_parse_forward(word, &first) == 0)
			assert_int_not_equal(first.inside, 0);
		if (portspec_parse_expose(word, &first) < 0)
			continue;

		AUTO_FREE char *outside = portspec_format_outside(&first);
		AUTO_FREE char *again = must_format("%u:%s", first.inside, outside);
		assert_int_equal(portspec_parse_expose(again, &second), 0);
		check(&second, first.inside, first.host, first.outside);
		parsed++;
	}
	assert_true(parsed > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_forward),
		cmocka_unit_test(test_expose),
		cmocka_unit_test(test_what_parses_comes_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
