/*
 * libvncserver behind its spool. The viewers are sockets of this same thread, so if the library
 * ever waited for one, the test would hang. Time is a number that the test chooses.
 */
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/socket.h>

#include "common/loop.h"
#include "common/own.h"
#include "display/audience.h"
#include "display/rfb_filter.h"
#include "display/viewer.h"

/* A frame is several times what a socket holds. */
#define SIDE 512

#define SAY(fd, literal) \
	assert_int_equal(write(fd, literal, sizeof(literal) - 1), sizeof(literal) - 1)
#define ASK_FOR_ALL "\3\0\0\0\0\0\2\0\2\0"
#define ASK_FOR_CHANGES "\3\1\0\0\0\0\2\0\2\0"

static struct canvas canvas;
static struct audience *audience;
static struct desk *desk;

static void ignore(void *context)
{
	(void)context;
}

static int set_up(void **state)
{
	(void)state;
	assert_int_equal(canvas_resize(&canvas, SIDE, SIDE), 0);
	desk = desk_new(ignore, ignore, NULL);
	audience = audience_new(&canvas);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	audience_free(audience);
	desk_free(desk);
	canvas_finish(&canvas);
	return 0;
}

static void serve(uint64_t now_ms)
{
	audience_exchange(audience, now_ms);
	audience_update(audience, now_ms);
}

/* Returns the next bytes, valid until the next call. */
static const uint8_t *hear(int fd, size_t size)
{
	static uint8_t bytes[SIDE * SIDE * 4];

	for (size_t got = 0; got < size;) {
		serve(0);

		ssize_t n = recv(fd, bytes + got, size - got, MSG_DONTWAIT);
		assert_true(n > 0);
		got += (size_t)n;
	}
	return bytes;
}

static int knock(void)
{
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
	assert_int_equal(audience_add(audience, pair[0], seat_new(desk, "", false), 0), 0);
	return pair[1];
}

/* Each asks to be the only viewer. */
static int join(void)
{
	int fd = knock();

	assert_memory_equal(hear(fd, 12), RFB_FILTER_VERSION, 12);
	SAY(fd, RFB_FILTER_VERSION "\1\0");
	assert_memory_equal(hear(fd, 2 + 4 + 24 + 7), "\1\1\0\0\0\0\2\0\2\0\40\30", 12);
	return fd;
}

/* Returns the pixels of an update that is one raw rectangle. */
static const uint8_t *hear_update(int fd, const char *x_y_width_height, size_t pixel_count)
{
	assert_memory_equal(hear(fd, 4) + 2, "\0\1", 2);
	assert_memory_equal(hear(fd, 12), x_y_width_height, 8);
	return hear(fd, pixel_count * 4);
}

static const uint8_t *fetch_all(int fd)
{
	SAY(fd, ASK_FOR_ALL);
	return hear_update(fd, "\0\0\0\0\2\0\2\0", (size_t)SIDE * SIDE);
}

static void set_pixel(int x, int y, uint32_t pixel)
{
	canvas_update(&canvas, (struct rect){ x, y, 1, 1 }, &pixel, 1);
	audience_follow_canvas(audience);
}

static void test_viewers_get_the_frame_and_then_only_changes(void **state)
{
	AUTO_CLOSE int first = join();
	AUTO_CLOSE int second = join();

	(void)state;
	set_pixel(0, 0, 0x112233);
	assert_memory_equal(fetch_all(first), canvas.pixels, (size_t)SIDE * SIDE * 4);
	assert_memory_equal(fetch_all(second), canvas.pixels, (size_t)SIDE * SIDE * 4);
	assert_false(audience_is_waiting(audience));

	SAY(first, ASK_FOR_CHANGES);
	serve(0);
	assert_true(audience_is_waiting(audience));
	set_pixel(64, 32, 0x445566);
	assert_memory_equal(hear_update(first, "\0\100\0\40\0\40\0\40", 1024), "\x66\x55\x44", 3);
}

static void test_each_compressed_encoding_is_served(void **state)
{
	static const uint8_t encodings[] = { rfbEncodingHextile, rfbEncodingZRLE,
					     rfbEncodingTight };

	(void)state;
	set_pixel(1, 1, 0x112233);
	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		AUTO_CLOSE int fd = join();

		SAY(fd, "\2\0\0\1\0\0\0");
		assert_int_equal(write(fd, &encodings[i], 1), 1);
		SAY(fd, ASK_FOR_ALL);
		assert_int_equal(hear(fd, 16)[15], encodings[i]);
	}
}

static void test_a_full_audience_joins_without_the_wait_for_websockets(void **state)
{
	uint64_t started_ms = loop_now_ms();
	int fds[AUDIENCE_MAX];

	(void)state;
	for (size_t i = 0; i < AUDIENCE_MAX; i++)
		fds[i] = join();
	assert_in_range(loop_now_ms() - started_ms, 0, AUDIENCE_MAX * 100 - 1);

	for (size_t i = 0; i < AUDIENCE_MAX; i++)
		close(fds[i]);
	serve(0);
	assert_int_equal(audience_size(audience), 0);
}

static void test_slow_viewers_delay_nobody_and_are_dropped(void **state)
{
	AUTO_CLOSE int silent = knock();
	AUTO_CLOSE int stalled = join();
	AUTO_CLOSE int halting = join();
	AUTO_CLOSE int healthy = join();
	struct pollfd fds[4];

	(void)state;
	SAY(stalled, ASK_FOR_ALL);
	SAY(halting, "\3\0\0");
	fetch_all(healthy);

	assert_int_equal(audience_poll(audience, fds), VIEWER_PATIENCE_MS);
	serve(VIEWER_PATIENCE_MS - 1);
	assert_int_equal(audience_size(audience), 4);
	serve(VIEWER_PATIENCE_MS);
	assert_int_equal(audience_size(audience), 2);

	assert_int_equal(audience_poll(audience, fds), UINT64_MAX);
	fetch_all(healthy);
}

static void test_resize_reaches_those_who_can_follow_it(void **state)
{
	AUTO_CLOSE int rigid = join();
	AUTO_CLOSE int flexible = join();

	(void)state;
	SAY(flexible, "\2\0\0\2\0\0\0\0\377\377\377\41");
	serve(0);
	assert_int_equal(canvas_resize(&canvas, 33, 10), 0);
	set_pixel(0, 0, 0x112233);
	assert_int_equal(audience_size(audience), 1);

	SAY(flexible, ASK_FOR_CHANGES);
	hear_update(flexible, "\0\0\0\0\0\41\0\12", 0);
	SAY(flexible, ASK_FOR_CHANGES);
	assert_memory_equal(hear_update(flexible, "\0\0\0\0\0\41\0\12", 330), "\x33\x22\x11", 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
		TEST(test_viewers_get_the_frame_and_then_only_changes),
		TEST(test_each_compressed_encoding_is_served),
		TEST(test_a_full_audience_joins_without_the_wait_for_websockets),
		TEST(test_slow_viewers_delay_nobody_and_are_dropped),
		TEST(test_resize_reaches_those_who_can_follow_it),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
