#include "tests/unit/unit.h"

#include <string.h>

#include "common/own.h"
#include "session/page/envelope.h"

static const char *const names[] = {
	"id", "method", "params", "result", "error", "sessionId", "x"
};

/* NOLINTNEXTLINE(misc-no-recursion): depth bounds it. */
static json_t *random_value(uint64_t *seed, int depth, size_t kind)
{
	static const char *const texts[] = { "", "\\", "\"}", "\",\"id\":7", "\u6587\n\U0001f600" };

	if (kind == 2)
		return json_string(texts[unit_below(seed, ARRAY_SIZE(texts))]);
	if (kind == 3)
		return json_real(-1e-7 * (double)unit_below(seed, 1000));
	if (kind == 4)
		return json_integer((json_int_t)unit_below(seed, 1000));
	if (kind > 4)
		return kind == 5 ? json_null() : json_true();

	json_t *value = kind == 0 ? json_object() : json_array();
	for (size_t count = depth > 0 ? unit_below(seed, 6) : 0; count > 0; count--) {
		json_t *inner = random_value(seed, depth - 1, unit_below(seed, 7));

		if (kind == 0)
			json_object_set_new(value, names[unit_below(seed, ARRAY_SIZE(names))],
					    inner);
		else
			json_array_append_new(value, inner);
	}
	return value;
}

static void test_members_survive_and_no_prefix_passes(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (size_t round = 0; round < 1000; round++) {
		AUTO_JSON json_t *message = random_value(&seed, 3, 0);
		AUTO_FREE char *text = json_dumps(
			message, JSON_INDENT(round % 3) | (round % 2 ? JSON_ENSURE_ASCII : 0));
		AUTO_BUFFER struct buffer out = { 0 };
		struct envelope envelope;

		assert_int_equal(envelope_scan(text, unit_below(&seed, strlen(text)), &envelope),
				 -EINVAL);
		assert_int_equal(envelope_scan(text, strlen(text), &envelope), 0);
		assert_int_equal(envelope_write(&out, &envelope), 0);

		AUTO_JSON json_t *written = json_loads((char *)out.data, 0, NULL);
		json_object_del(message, "x");
		assert_true(json_equal(written, message));
	}
}

static void test_a_fault_keeps_the_id_before_it(void **state)
{
	static const char *const values[] = {
		"01",	   "1.",      "-",	     "1e",	 "1e999",  "tru",
		"'a'",	   "\"\\x\"", "\"\\u12g4\"", "\"\xff\"", "\"\t\"", "[1,]",
		"{\"a\"}", "{1:2}",   "/**/1",	     "1}",	 "1,",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		AUTO_FREE char *text = must_format("{\"id\":7,\"params\":%s}", values[i]);
		struct envelope envelope;

		assert_int_equal(envelope_scan(text, strlen(text), &envelope), -EINVAL);
		assert_true(span_is(envelope.id, "7"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_members_survive_and_no_prefix_passes),
		cmocka_unit_test(test_a_fault_keeps_the_id_before_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
