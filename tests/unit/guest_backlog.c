#include "tests/unit/unit.h"

#include <errno.h>
#include <string.h>

#include "session/guest/backlog.h"

#define TOTAL 200000
#define PIECE_MAX 300
#define COST_MAX 2000

static uint8_t bytes[TOTAL];
static uint8_t streams[TOTAL];

/* Returns the offset that the cursor has reached. */
static size_t read_and_compare(struct backlog_cursor *cursor, size_t at, size_t enough)
{
	AUTO_BUFFER struct buffer out = { 0 };

	int stream = backlog_read(cursor, enough, &out);
	assert_int_equal(stream == -EAGAIN, out.size == 0);
	assert_true(out.size <= enough + PIECE_MAX);
	for (size_t i = 0; i < out.size; i++) {
		assert_int_equal(out.data[i], bytes[at + i]);
		assert_int_equal(stream, streams[at + i]);
	}
	return at + out.size;
}

static void test_cursors_miss_nothing_and_memory_is_bounded(void **state)
{
	struct backlog backlog;
	struct backlog_cursor cursors[3];
	size_t at[3], added = 0;
	bool is_open[3] = { false };
	uint64_t seed = 1;

	(void)state;
	unit_fill(&seed, bytes, sizeof(bytes));
	backlog_init(&backlog, COST_MAX);
	while (added + PIECE_MAX < TOTAL) {
		size_t i = unit_below(&seed, 3);
		size_t size = 1 + unit_below(&seed, PIECE_MAX);
		enum stream stream = (enum stream)unit_below(&seed, STREAM_COUNT);

		if (!backlog_is_full(&backlog)) {
			memset(streams + added, (int)stream, size);
			assert_int_equal(backlog_add(&backlog, stream, bytes + added, size), 0);
			added += size;
		}
		if (unit_below(&seed, 50) == 0) {
			at[i] = backlog.dropped;
			if (is_open[i])
				backlog_close(&cursors[i]);
			else
				backlog_open(&backlog, &cursors[i]);
			is_open[i] = !is_open[i];
		} else if (is_open[i]) {
			at[i] = read_and_compare(&cursors[i], at[i], size);
		}
		assert_true(added - backlog.dropped <= COST_MAX + PIECE_MAX);
		assert_true(!backlog_is_full(&backlog) || is_open[0] || is_open[1] || is_open[2]);
	}

	backlog_forget(&backlog);
	for (size_t i = 0; i < 3; i++)
		while (is_open[i] && at[i] < added)
			at[i] = read_and_compare(&cursors[i], at[i], PIECE_MAX);
	assert_int_equal(backlog.cost, 0);
	assert_int_equal(backlog.dropped, added);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_cursors_miss_nothing_and_memory_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
