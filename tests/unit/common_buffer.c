#include "tests/unit/unit.h"

#include <string.h>

#include "common/buffer.h"

#define MODEL_SIZE 100000

static void test_behaves_like_a_queue(void **state)
{
	static uint8_t model[MODEL_SIZE];
	AUTO_BUFFER struct buffer buffer = { 0 };
	uint64_t seed = 1;
	size_t front = 0, back = 0;

	(void)state;
	unit_fill(&seed, model, sizeof(model));
	while (back + 700 < MODEL_SIZE) {
		size_t added = unit_below(&seed, 700);

		assert_int_equal(buffer_append(&buffer, model + back, added), 0);
		back += added;

		size_t dropped = unit_below(&seed, back - front + 1);
		buffer_consume(&buffer, dropped);
		front += dropped;

		assert_int_equal(buffer.size, back - front);
		assert_memory_equal(buffer.data, model + front, buffer.size);
	}
	assert_in_range(buffer.capacity, 1, MODEL_SIZE / 10);
}

static void test_terminating_is_not_counted(void **state)
{
	AUTO_BUFFER struct buffer buffer = { 0 };

	(void)state;
	assert_int_equal(buffer_terminate(&buffer), 0);
	assert_string_equal(buffer.data, "");
	assert_int_equal(buffer_printf(&buffer, "%s-%0500d", "id", 7), 0);
	assert_int_equal(buffer_append_text(&buffer, "!"), 0);
	assert_int_equal(buffer_terminate(&buffer), 0);
	assert_int_equal(buffer.size, 504);
	assert_int_equal(strlen((char *)buffer.data), 504);
	assert_string_equal(buffer.data + 501, "07!");
}

static void test_an_impossible_size_changes_nothing(void **state)
{
	AUTO_BUFFER struct buffer buffer = { 0 };

	(void)state;
	assert_int_equal(buffer_append_text(&buffer, "kept"), 0);
	assert_int_equal(buffer_reserve(&buffer, SIZE_MAX), -ENOMEM);
	assert_int_equal(buffer_reserve(&buffer, SIZE_MAX - 3), -ENOMEM);
	assert_int_equal(buffer.size, 4);
	assert_memory_equal(buffer.data, "kept", 4);
}

static void test_taking_leaves_a_usable_buffer(void **state)
{
	AUTO_BUFFER struct buffer first = { 0 };

	(void)state;
	assert_int_equal(buffer_append_text(&first, "one"), 0);

	AUTO_BUFFER struct buffer second = buffer_take(&first);
	assert_int_equal(buffer_room(&first), 0);
	assert_int_equal(buffer_append_text(&first, "two"), 0);
	assert_memory_equal(first.data, "two", 3);
	assert_memory_equal(second.data, "one", 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_behaves_like_a_queue),
		cmocka_unit_test(test_terminating_is_not_counted),
		cmocka_unit_test(test_an_impossible_size_changes_nothing),
		cmocka_unit_test(test_taking_leaves_a_usable_buffer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
