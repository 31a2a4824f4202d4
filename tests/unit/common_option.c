#include "tests/unit/unit.h"

#include <string.h>

#include "common/frame.h"
#include "common/option.h"
#include "common/own.h"

#define ARGV(...) ((char *const[]){ __VA_ARGS__, NULL })

static const struct option_spec options[] = {
	{ "all", 'a', OPTION_FLAG, NULL, "Everything." },
	{ "allow", 0, OPTION_LIST, "RULE", "A rule." },
	{ "name", 'n', OPTION_TEXT, "NAME", "A name." },
	{ "count", 0, OPTION_INTEGER, "N", "A count." },
	{ "cpus", 0, OPTION_NUMBER, "A-VALUE-WITH-A-LONG-NAME", "A share." },
	{ 0 },
};

/* expected is [values, words] as JSON, with ' for ". */
static void assert_parses(char *const *argv, bool stop_at_word, const char *expected)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_t *values, *words;
	struct fault fault;

	assert_int_equal(option_parse(options, argv, stop_at_word, &values, &words, &fault), 0);

	AUTO_JSON json_t *both = json_pack("[oo]", values, words);
	assert_int_equal(frame_append_json(&text, both), 0);
	assert_int_equal(buffer_terminate(&text), 0);
	for (char *quote; (quote = strchr((char *)text.data, '"'));)
		*quote = '\'';
	assert_string_equal(text.data, expected);
}

static void assert_refused(char *const *argv, const char *complaint)
{
	json_t *values = NULL, *words = NULL;
	struct fault fault;

	assert_int_equal(option_parse(options, argv, false, &values, &words, &fault), -EINVAL);
	assert_non_null(strstr(fault.message, complaint));
	assert_null(values);
}

static void test_each_type(void **state)
{
	(void)state;
	assert_parses(ARGV("-a", "--count=-3", "--cpus", "0.5", "-n", "--all"), false,
		      "[{'all':true,'count':-3,'cpus':0.5,'name':'--all'},[]]");
	assert_parses(ARGV("--allow", "a", "--allow=b=c", "--name=", "-h"), false,
		      "[{'allow':['a','b=c'],'name':'','help':true},[]]");
}

static void test_words(void **state)
{
	(void)state;
	assert_parses(ARGV("x", "-a", "-", "-5", "", "--", "--all", "--"), false,
		      "[{'all':true},['x','-','-5','','--all','--']]");
	assert_parses(ARGV("-a", "ls", "-n", "--"), true, "[{'all':true},['ls','-n','--']]");
}

static void test_mistakes_are_named(void **state)
{
	(void)state;
	assert_refused(ARGV("--al"), "no option --al;");
	assert_refused(ARGV("-an"), "no option -an;");
	assert_refused(ARGV("--all=1"), "takes no value");
	assert_refused(ARGV("--name"), "needs a value: NAME");
	assert_refused(ARGV("--count", "1.5"), "a whole number");
	assert_refused(ARGV("--cpus", "nan"), "a number");
	assert_refused(ARGV("--cpus", "1e999"), "a number");
	assert_refused(ARGV("--cpus="), "a number");
	assert_refused(ARGV("--name", "\xff"), "UTF-8");
	assert_refused(ARGV("\xff"), "UTF-8");
}

static void test_help_lines_up(void **state)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	(void)state;
	option_print_help(out, options + 3);
	fclose(out);
	assert_string_equal(text, "      --count N                 A count.\n"
				  "      --cpus A-VALUE-WITH-A-LONG-NAME\n"
				  "                                A share.\n"
				  "  -h, --help                    Show this help.\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_type),
		cmocka_unit_test(test_words),
		cmocka_unit_test(test_mistakes_are_named),
		cmocka_unit_test(test_help_lines_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
