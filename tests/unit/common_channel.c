#include "tests/unit/unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "common/channel.h"
#include "common/file.h"
#include "common/own.h"

static struct channel sender, receiver;
static json_t *empty;

static int set_up(void **state)
{
	int pair[2];

	(void)state;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;
	channel_init(&sender, pair[0], CHANNEL_FRAME_MAX, false);
	channel_init(&receiver, pair[1], CHANNEL_FRAME_MAX, true);
	empty = json_object();
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	channel_finish(&sender);
	channel_finish(&receiver);
	json_decref(empty);
	return 0;
}

static struct frame next_frame(void)
{
	struct frame frame;
	int r;

	while ((r = channel_next(&receiver, &frame)) == 0) {
		assert_int_equal(channel_flush(&sender), 0);
		assert_int_equal(channel_read(&receiver), 0);
	}
	assert_int_equal(r, 1);
	return frame;
}

static int deliver(const char *bytes, size_t size, struct frame *ret)
{
	assert_int_equal(file_write_all(sender.fd, bytes, size), 0);
	assert_int_equal(channel_read(&receiver), 0);
	return channel_next(&receiver, ret);
}

static void test_a_frame_may_come_a_byte_at_a_time(void **state)
{
	static const char bytes[] = "\0\0\0\x08\0\0\0\x02{}hi";
	struct frame frame;

	(void)state;
	for (size_t i = 0; i < 11; i++)
		assert_int_equal(deliver(bytes + i, 1, &frame), 0);
	assert_int_equal(deliver(bytes + 11, 1, &frame), 1);
	assert_memory_equal(frame.json, "{}", 2);
	assert_int_equal(frame.tail_size, 2);
	assert_memory_equal(frame.tail, "hi", 2);

	close_fd(&sender.fd);
	assert_int_equal(channel_read(&receiver), -EPIPE);
}

/* Every third frame carries an eventfd that holds the frame's number. */
static void test_tails_and_descriptors_keep_their_order(void **state)
{
	static uint8_t bytes[5 * MIB];
	size_t sizes[60];
	uint64_t seed = 6;

	(void)state;
	unit_fill(&seed, bytes, sizeof(bytes));
	for (unsigned int i = 0; i < ARRAY_SIZE(sizes); i++) {
		int fd = i % 3 == 0 ? eventfd(i + 1, EFD_CLOEXEC) : -1;

		sizes[i] = i == 9 ? sizeof(bytes) - i : unit_below(&seed, i % 2 ? 10 : 200000);
		assert_int_equal(channel_send(&sender, empty, bytes + i, sizes[i], fd), 0);
	}

	for (unsigned int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct frame frame = next_frame();
		AUTO_CLOSE int fd = i % 3 == 0 ? channel_take_fd(&receiver) : -1;
		eventfd_t number = 0;

		assert_int_equal(frame.tail_size, sizes[i]);
		assert_int_equal(memcmp(frame.tail, bytes + i, sizes[i]), 0);
		if (i % 3 != 0)
			continue;
		assert_int_equal(eventfd_read(fd, &number), 0);
		assert_int_equal(number, i + 1);
		assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	}
	assert_int_equal(sender.output_size, 0);
	assert_int_equal(channel_take_fd(&receiver), -1);
}

static void test_an_unwanted_descriptor_is_closed(void **state)
{
	int ends[2];
	char byte;

	(void)state;
	receiver.accepts_fds = false;
	assert_int_equal(pipe2(ends, O_NONBLOCK | O_CLOEXEC), 0);
	assert_int_equal(channel_send(&sender, empty, NULL, 0, ends[1]), 0);
	next_frame();
	assert_int_equal(channel_take_fd(&receiver), -1);
	assert_int_equal(read(ends[0], &byte, 1), 0);
	close(ends[0]);
}

static void test_descriptors_do_not_pile_up(void **state)
{
	(void)state;
	for (int i = 0; i <= CHANNEL_FDS_MAX; i++) {
		assert_int_equal(channel_send(&sender, empty, NULL, 0, eventfd(0, EFD_CLOEXEC)), 0);
		assert_int_equal(channel_read(&receiver), i < CHANNEL_FDS_MAX ? 0 : -ETOOMANYREFS);
	}
}

static void test_an_oversized_frame_is_refused_by_its_length(void **state)
{
	struct frame frame;

	(void)state;
	receiver.frame_max = MIB;
	assert_int_equal(deliver("\0\x10\0\x01", 4, &frame), -EMSGSIZE);
	assert_int_equal(deliver("x", 1, &frame), -EMSGSIZE);
	assert_in_range(receiver.input.capacity, 1, 64 * KIB);
}

static void test_json_longer_than_its_frame_is_refused(void **state)
{
	struct frame frame;

	(void)state;
	assert_int_equal(deliver("\0\0\0\x06\0\0\0\x03{}", 10, &frame), -EBADMSG);
}

static void test_an_oversized_send_leaves_the_channel_good(void **state)
{
	AUTO_FREE uint8_t *tail = must_alloc(CHANNEL_FRAME_MAX);

	(void)state;
	assert_int_equal(channel_send(&sender, empty, tail, CHANNEL_FRAME_MAX, -1), -EMSGSIZE);
	assert_int_equal(channel_send(&sender, empty, "ok", 2, -1), 0);
	assert_int_equal(next_frame().tail_size, 2);
}

#define CHANNEL_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CHANNEL_TEST(test_a_frame_may_come_a_byte_at_a_time),
		CHANNEL_TEST(test_tails_and_descriptors_keep_their_order),
		CHANNEL_TEST(test_an_unwanted_descriptor_is_closed),
		CHANNEL_TEST(test_descriptors_do_not_pile_up),
		CHANNEL_TEST(test_an_oversized_frame_is_refused_by_its_length),
		CHANNEL_TEST(test_json_longer_than_its_frame_is_refused),
		CHANNEL_TEST(test_an_oversized_send_leaves_the_channel_good),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
