#include "tests/unit/unit.h"

#include <fcntl.h>
#include <uv.h>

#include "common/file.h"
#include "common/own.h"
#include "session/guest/capture.h"

static void turn_loop(void)
{
	uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

static void test_it_keeps_exactly_a_prefix(void **state)
{
	static uint8_t data[30000];
	uint64_t seed = 1;

	(void)state;
	unit_fill(&seed, data, sizeof(data));
	for (int round = 0; round < 300; round++) {
		AUTO_BUFFER struct buffer output = { 0 };
		struct capture *capture;
		size_t size = unit_below(&seed, sizeof(data));
		size_t max = round % 3 == 0 ? size : unit_below(&seed, sizeof(data));
		int fd;

		assert_int_equal(capture_new(max, &capture, &fd), 0);
		for (size_t done = 0, part; done < size; done += part) {
			part = 1 + unit_below(&seed, size - done);
			assert_int_equal(file_write_all(fd, data + done, part), 0);
			if (unit_below(&seed, 2))
				turn_loop();
		}

		assert_int_equal(capture_release(capture, &output), size > max);
		assert_int_equal(output.size, size < max ? size : max);
		assert_memory_equal(output.data, data, output.size);
		close(fd);
		uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	}
}

static void test_a_released_pipe_never_fills_or_breaks(void **state)
{
	static const uint8_t block[4096];
	AUTO_BUFFER struct buffer output = { 0 };
	struct capture *capture;
	int fd;

	(void)state;
	assert_int_equal(capture_new(10, &capture, &fd), 0);
	assert_false(capture_release(capture, &output));
	assert_int_equal(fcntl(fd, F_SETFL, O_NONBLOCK), 0);
	for (int i = 0; i < 1000; i++) {
		assert_int_equal(file_write_all(fd, block, sizeof(block)), 0);
		turn_loop();
	}
	close(fd);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_it_keeps_exactly_a_prefix),
		cmocka_unit_test(test_a_released_pipe_never_fills_or_breaks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
