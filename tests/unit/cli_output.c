#include "tests/unit/unit.h"

#include "clients/cli/output.h"
#include "common/own.h"

static void test_json_is_inert_and_means_the_same(void **state)
{
	AUTO_JSON json_t *json = json_pack("{ss}", "k\x7f", "中\x1b\n\xc2\x9b\xe2\x80\xa8!");
	AUTO_BUFFER struct buffer out = { 0 };

	(void)state;
	assert_int_equal(output_format_json(&out, json), 0);
	assert_int_equal(buffer_terminate(&out), 0);
	assert_string_equal(out.data, "{\n  \"k\\u007f\": \"中\\u001B\\n\\u009b\\u2028!\"\n}\n");

	AUTO_JSON json_t *back = json_loads((char *)out.data, 0, NULL);
	assert_true(json_equal(json, back));
}

static void test_a_table_lines_up_after_escaping(void **state)
{
	AUTO_JSON json_t *rows =
		json_pack("[[sss] [sss] [sss]]", "A", "B", "C", "é", "", "x", "a\n", "b", "");
	AUTO_BUFFER struct buffer out = { 0 };

	(void)state;
	assert_int_equal(output_format_table(&out, rows), 0);
	assert_int_equal(buffer_terminate(&out), 0);
	assert_string_equal(out.data, "A      B  C\n"
				      "é         x\n"
				      "a\\x0a  b\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_json_is_inert_and_means_the_same),
		cmocka_unit_test(test_a_table_lines_up_after_escaping),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
