#include "tests/unit/unit.h"

#include "common/field.h"
#include "common/own.h"
#include "proxy/audit.h"

static struct audit audit;

static void assert_log(uint64_t after, size_t count, json_int_t first_seq, json_int_t dropped)
{
	AUTO_JSON json_t *log = audit_to_json(&audit, after);
	const json_t *entries = json_object_get(log, "entries");
	const json_t *first = json_array_get(entries, 0);

	assert_int_equal(json_array_size(entries), count);
	assert_int_equal(field_integer(first, "seq"), first_seq);
	assert_int_equal(field_integer(first, "port"), first_seq);
	assert_int_equal(field_integer(log, "dropped"), dropped);
}

static void test_the_oldest_go_and_are_counted(void **state)
{
	const struct host host = { "a.test" };

	(void)state;
	assert_log(0, 0, 0, 0);
	for (uint16_t i = 1; i <= AUDIT_ENTRIES_MAX + 10; i++)
		assert_int_equal(audit_add(&audit, &host, i, true, "why"), i);

	assert_log(0, AUDIT_ENTRIES_MAX, 11, 10);
	assert_log(7, AUDIT_ENTRIES_MAX, 11, 3);
	assert_log(11, AUDIT_ENTRIES_MAX - 1, 12, 0);
	assert_log(AUDIT_ENTRIES_MAX + 10, 0, 0, 0);
	assert_log(INT64_MAX, 0, 0, 0);

	/* A connection that has outlived its entry must not write in the one that took its place.
	 */
	audit_count(&audit, AUDIT_ENTRIES_MAX + 10, 1, 2);
	audit_count(&audit, 10, 3, 4);
	AUTO_JSON json_t *log = audit_to_json(&audit, AUDIT_ENTRIES_MAX + 9);
	const json_t *last = json_array_get(json_object_get(log, "entries"), 0);
	assert_int_equal(field_integer(last, "sent"), 1);
	assert_int_equal(field_integer(last, "received"), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_the_oldest_go_and_are_counted) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
