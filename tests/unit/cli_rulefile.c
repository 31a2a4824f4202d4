#include "tests/unit/unit.h"

#include <iconv.h>
#include <string.h>

#include "clients/cli/rulefile.h"
#include "common/field.h"
#include "common/own.h"

#define SAVED_MAX 1024

static size_t save_as(const char *encoding, char *text, char ret[SAVED_MAX])
{
	iconv_t converter = iconv_open(encoding, "UTF-8");
	size_t size = strlen(text), room = SAVED_MAX;

	assert_int_equal(iconv(converter, &text, &size, &ret, &room), 0);
	iconv_close(converter);
	return SAVED_MAX - room;
}

static void assert_reads(const char *encoding, const char *mark, const char *end)
{
	AUTO_FREE char *text = must_format("%sa.test%s# Café%s\u00a0%s\tbücher.test:22 # Why", mark,
					   end, end, end);
	AUTO_JSON json_t *expected = json_pack("[ss]", "a.test", "bücher.test:22");
	AUTO_JSON json_t *rules = json_array();
	AUTO_JSON json_t *places = json_object();
	char saved[SAVED_MAX];
	struct fault fault;

	size_t size = save_as(encoding, text, saved);
	assert_int_equal(rulefile_parse("f", saved, size, rules, places, &fault), 0);
	assert_true(json_equal(rules, expected));
	assert_string_equal(field_text(places, "bücher.test:22"), "f, line 4");
}

static void test_as_any_editor_saves_it(void **state)
{
	static const char *const encodings[] = { "UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE",
						 "UTF-32BE" };
	static const char *const ends[] = { "\n", "\r\n", "\r" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(ends); j++) {
			assert_reads(encodings[i], "", ends[j]);
			assert_reads(encodings[i], "\ufeff", ends[j]);
		}
	}
}

static const char *complaint(const char *data, size_t size)
{
	AUTO_JSON json_t *rules = json_array();
	AUTO_JSON json_t *places = json_object();
	static struct fault fault;

	return rulefile_parse("f", data, size, rules, places, &fault) < 0 ? fault.message : "";
}

#define COMPLAINT(literal) complaint(literal, sizeof(literal) - 1)

static void test_what_cannot_be_read_is_not_guessed_at(void **state)
{
	char long_line[RULE_QUOTED_MAX + 1];

	(void)state;
	memset(long_line, 'a', sizeof(long_line));
	assert_string_equal(COMPLAINT(""), "");
	assert_string_equal(COMPLAINT("a.test # Caf\xe9\n"), "");
	assert_non_null(strstr(COMPLAINT("a.test\ncaf\xe9.test\n"), "f, line 2 is not UTF-8"));
	assert_non_null(strstr(COMPLAINT("a.test\n\0b.test\n"), "not plain text"));
	assert_non_null(strstr(COMPLAINT("\xff\xfez\0z"), "not plain text"));
	assert_non_null(strstr(complaint(long_line, sizeof(long_line)), "line 1 is too long"));
}

static void test_random_bytes_give_only_bare_rules(void **state)
{
	static const char bytes[] = "aaa.# \t\r\n\n\xff\xfe\xc2\xa0";
	uint64_t seed = 1;
	size_t found = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		AUTO_JSON json_t *rules = json_array();
		AUTO_JSON json_t *places = json_object();
		size_t size = 1 + unit_below(&seed, 12);
		AUTO_FREE char *data = must_alloc(size);
		struct fault fault;

		for (size_t i = 0; i < size; i++)
			data[i] = bytes[unit_below(&seed, sizeof(bytes))];
		rulefile_parse("f", data, size, rules, places, &fault);
		for (size_t i = 0; i < json_array_size(rules); i++, found++) {
			const char *rule = json_string_value(json_array_get(rules, i));

			assert_true(rule[0] && rule[0] != ' ' && !strpbrk(rule, "#\r\n"));
			assert_true(field_exists(places, rule));
		}
	}
	assert_true(found > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_as_any_editor_saves_it),
		cmocka_unit_test(test_what_cannot_be_read_is_not_guessed_at),
		cmocka_unit_test(test_random_bytes_give_only_bare_rules),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
