/*
 * libvncserver behind its spool. The viewers are sockets of this same thread, so if the library
 * ever waited for one, the test would hang. Time is a number that the test chooses.
 */
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "common/loop.h"
#include "common/own.h"
#include "display/audience.h"
#include "display/ration.h"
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

static void assert_dropped(int fd, const void *message, size_t size)
{
	size_t before = audience_size(audience);

	assert_int_equal(write(fd, message, size), size);
	serve(0);
	assert_int_equal(audience_size(audience), before - 1);
}

static void assert_silent(int fd, uint64_t now_ms)
{
	serve(now_ms);
	assert_int_equal(recv(fd, &(char){ 0 }, 1, MSG_DONTWAIT | MSG_PEEK), -1);
	assert_int_equal(errno, EAGAIN);
}

static void test_the_library_listens_nowhere(void **state)
{
	AUTO_CLOSE int viewer = join();

	(void)state;
	for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; fd++) {
		int listens = 0;

		getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof(int) });
		assert_false(listens);
	}
}

static void test_a_descriptor_too_high_for_select_is_refused(void **state)
{
	struct rlimit limit;
	int taken[FD_SETSIZE];
	size_t count = 0;
	int pair[2];

	(void)state;
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
	limit.rlim_cur = limit.rlim_max;
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);

	do
		assert_true((taken[count++] = dup(pair[1])) >= 0);
	while (taken[count - 1] < FD_SETSIZE - 1);
	assert_int_equal(audience_add(audience, pair[0], NULL, 0), -EMFILE);

	while (count > 0)
		close(taken[--count]);
	close(pair[1]);
	close(join());
}

static void test_the_librarys_websockets_and_passwords_are_out_of_reach(void **state)
{
	static const char *const openings[] = { "GET / HTTP/1.1\r\n", "\x16\3\1",
						RFB_FILTER_VERSION "\2", RFB_FILTER_VERSION "\20" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(openings); i++) {
		AUTO_CLOSE int fd = knock();

		assert_dropped(fd, openings[i], strlen(openings[i]));
	}
}

static void test_file_transfer_scaling_and_xvp_are_out_of_reach(void **state)
{
	/* 130 and 132 are TightVNC's requests for a list of files and for a download. */
	static const uint8_t types[] = {
		rfbFileTransfer,   130,		132,   rfbSetScale, rfbPalmVNCSetScaleFactor,
		rfbSetServerInput, rfbTextChat, rfbXvp
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		const uint8_t message[sz_rfbFileTransferMsg] = { types[i], 1 };
		AUTO_CLOSE int fd = join();

		assert_dropped(fd, message, sizeof(message));
	}
}

static void test_an_update_waits_for_a_request_and_brings_no_cursor_shape(void **state)
{
	AUTO_CLOSE int fd = join();

	(void)state;
	SAY(fd, "\2\0\0\3\0\0\0\0\377\377\377\21\377\377\377\30");
	fetch_all(fd);
	set_pixel(0, 0, 0x112233);
	assert_silent(fd, 0);

	SAY(fd, ASK_FOR_CHANGES);
	assert_memory_equal(hear_update(fd, "\0\0\0\0\0\40\0\40", 1024), "\x33\x22\x11", 3);
}

#define USE_RGB565 "\0\0\0\0\20\20\0\1\0\37\0\77\0\37\13\5\0\0\0\0"

static void test_a_viewers_pixel_format_outlasts_a_resize(void **state)
{
	AUTO_CLOSE int fd = join();

	(void)state;
	SAY(fd, USE_RGB565 "\2\0\0\2\0\0\0\0\377\377\377\41");
	serve(0);
	assert_int_equal(canvas_resize(&canvas, 2, 1), 0);
	set_pixel(0, 0, 0xff0000);

	SAY(fd, ASK_FOR_CHANGES);
	hear_update(fd, "\0\0\0\0\0\2\0\1", 0);
	SAY(fd, ASK_FOR_CHANGES);
	assert_memory_equal(hear_update(fd, "\0\0\0\0\0\2\0\1", 1), "\0\xf8\0\0", 4);
}

/* With two colours, a few and many, it has streams 1, 2 and 0. */
static void test_the_library_leaves_the_last_tight_stream_to_us(void **state)
{
	static const uint32_t colour_counts[] = { 2, 4, 4096 };
	uint64_t seed = 1;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(colour_counts); i++) {
		AUTO_CLOSE int fd = join();

		for (int at = 0; at < 32 * 32; at++)
			set_pixel(at % 32, at / 32,
				  (uint32_t)unit_below(&seed, colour_counts[i]) * 0x810);
		SAY(fd, USE_RGB565 "\2\0\0\1\0\0\0\7\3\0\0\0\0\0\0\40\0\40");
		assert_int_equal(hear(fd, 17)[16] >> 4 & 3, (i + 1) % 3);
	}
}

static void test_a_greedy_viewer_rests_and_nobody_else_does(void **state)
{
	AUTO_CLOSE int greedy = join();
	AUTO_CLOSE int modest = join();
	const int share = RATION_BYTES_PER_MS / 2;
	struct pollfd fds[2];

	(void)state;
	for (int cost_ms = 0; cost_ms <= RATION_BURST_MS; cost_ms += SIDE * SIDE * 4 / share)
		fetch_all(greedy);
	SAY(greedy, ASK_FOR_ALL);
	assert_silent(greedy, 0);
	fetch_all(modest);

	uint64_t rested_ms = audience_poll(audience, fds);
	assert_in_range(rested_ms, 1, RATION_REST_MS_MAX);
	assert_silent(greedy, rested_ms - 1);
	serve(rested_ms);
	hear_update(greedy, "\0\0\0\0\2\0\2\0", (size_t)SIDE * SIDE);
}

/* Returns how many of them went before the viewer was dropped, or count. */
static size_t repeat(int fd, const char *message, size_t size, size_t count, uint64_t now_ms)
{
	size_t before = audience_size(audience);

	for (size_t i = 0; i < count; i++) {
		assert_int_equal(write(fd, message, size), size);
		if (i % 100 == 99)
			serve(now_ms);
		if (audience_size(audience) < before)
			return i;
	}
	return count;
}

static void test_a_viewer_that_floods_is_dropped(void **state)
{
	AUTO_CLOSE int asking = join();
	AUTO_CLOSE int pointing = join();
	AUTO_CLOSE int healthy = join();
	const size_t most = RATION_REQUESTS_MAX;

	(void)state;
	fetch_all(asking);
	assert_int_equal(repeat(asking, ASK_FOR_CHANGES, 10, most, RATION_PERIOD_MS), most);
	assert_int_equal(
		repeat(asking, ASK_FOR_CHANGES, 10, 2 * most, 2 * (uint64_t)RATION_PERIOD_MS),
		most + 99);
	assert_int_equal(
		repeat(pointing, "\5\0\0\0\0\0", 6, RATION_MESSAGES_MAX + 100, RATION_PERIOD_MS),
		RATION_MESSAGES_MAX + 99);
	fetch_all(healthy);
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
		TEST(test_the_library_listens_nowhere),
		TEST(test_a_descriptor_too_high_for_select_is_refused),
		TEST(test_the_librarys_websockets_and_passwords_are_out_of_reach),
		TEST(test_file_transfer_scaling_and_xvp_are_out_of_reach),
		TEST(test_an_update_waits_for_a_request_and_brings_no_cursor_shape),
		TEST(test_a_viewers_pixel_format_outlasts_a_resize),
		TEST(test_the_library_leaves_the_last_tight_stream_to_us),
		TEST(test_a_greedy_viewer_rests_and_nobody_else_does),
		TEST(test_a_viewer_that_floods_is_dropped),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
