#include <string.h>

#include "common/field.h"
#include "common/journal.h"
#include "common/own.h"
#include "tests/unit/unit.h"

static int add(struct journal *journal, json_int_t seq, size_t padding)
{
	AUTO_FREE char *text = must_alloc(padding + 1);

	memset(text, 'x', padding);
	AUTO_JSON json_t *event = json_pack("{sI ss}", "seq", seq, "text", text);
	return journal_add(journal, event);
}

static json_int_t next_seq(const struct journal *journal, json_int_t after)
{
	return field_integer(journal_next(journal, after), "seq");
}

static void finds_the_next_across_a_gap(void **state)
{
	struct journal journal = { 0 };

	(void)state;
	assert_null(journal_next(&journal, 0));
	assert_int_equal(add(&journal, 3, 0), 0);
	assert_int_equal(add(&journal, 7, 0), 0);
	assert_int_equal(next_seq(&journal, 0), 3);
	assert_int_equal(next_seq(&journal, 3), 7);
	assert_null(journal_next(&journal, 7));
	journal_finish(&journal);
}

static void refuses_the_old_and_the_large(void **state)
{
	struct journal journal = { 0 };

	(void)state;
	assert_int_equal(add(&journal, 1, 0), 0);
	assert_int_equal(add(&journal, 1, 0), -EEXIST);
	assert_int_equal(add(&journal, 2, JOURNAL_EVENT_SIZE_MAX), -EMSGSIZE);
	assert_int_equal(journal.last_seq, 1);
	journal_finish(&journal);
}

static void drops_the_oldest_by_count_and_by_size(void **state)
{
	struct journal journal = { 0 };
	json_int_t seq = 0;

	(void)state;
	while (seq < JOURNAL_EVENTS_MAX + 5)
		assert_int_equal(add(&journal, ++seq, 0), 0);
	assert_int_equal(next_seq(&journal, 0), 6);

	for (int i = 0; i < 100; i++)
		assert_int_equal(add(&journal, ++seq, 4 * KIB), 0);
	assert_int_equal(json_array_size(journal.events), JOURNAL_SIZE_MAX / (4 * KIB) - 1);
	assert_int_equal(next_seq(&journal, seq - 1), seq);
	journal_finish(&journal);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_the_next_across_a_gap),
		cmocka_unit_test(refuses_the_old_and_the_large),
		cmocka_unit_test(drops_the_oldest_by_count_and_by_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
