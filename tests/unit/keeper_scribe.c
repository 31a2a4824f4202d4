/* The scribe, fed by a display that dies, lies or floods. */
#include "tests/unit/unit.h"

#include <endian.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "common/own.h"
#include "common/recording.h"
#include "common/unix.h"
#include "session/scribe.h"

#define LIMIT (64 * KIB)
#define RECORD_SIZE ((size_t)1000)

static struct scribe_spec spec;
static struct process process;
static int scribe_fd;

static int set_up(void **state)
{
	static const struct identity own = { 0 };

	(void)state;
	spec = (struct scribe_spec){ memfd_create("events", MFD_CLOEXEC),
				     memfd_create("frames", MFD_CLOEXEC), LIMIT, &own };
	scribe_fd = scribe_start(&spec, &process);
	return scribe_fd < 0;
}

static int tear_down(void **state)
{
	(void)state;
	process_finish(&process);
	close_fd(&scribe_fd);
	close_fd(&spec.events_fd);
	close_fd(&spec.frames_fd);
	return 0;
}

static void order(char tag, char *line, int fd)
{
	const struct iovec parts[] = { { &tag, 1 }, { line, strlen(line) } };

	assert_int_equal(unix_send(scribe_fd, parts, ARRAY_SIZE(parts), fd), 1 + strlen(line));
}

static int connect_display(void)
{
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
	order(SCRIBE_FRAMES, "", pair[0]);
	close(pair[0]);
	return pair[1];
}

/* Sends the first `size` bytes of a record that claims that length. */
static bool send_record(int fd, size_t length, size_t size)
{
	uint32_t record[RECORD_SIZE / 4] = { htobe32((uint32_t)length) };

	return send(fd, record, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static int reason_for_stopping(void)
{
	int error = 0;

	assert_int_equal(recv(scribe_fd, &error, sizeof(error), 0), sizeof(error));
	return error;
}

static size_t size_of(int fd)
{
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);
	return (size_t)status.st_size;
}

static void finish(void)
{
	order(SCRIBE_LAST, "last\n", -1);
	assert_int_equal(poll(&(struct pollfd){ process.pidfd, POLLIN, 0 }, 1, -1), 1);
	assert_int_equal(process_finish(&process), 0);
}

static void a_record_that_is_cut_off_anywhere_is_dropped(void **state)
{
	static const size_t cuts[] = { 1, 3, 4, 20, RECORD_SIZE - 1 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cuts); i++) {
		AUTO_CLOSE int display = connect_display();

		assert_true(send_record(display, RECORD_SIZE - 4, RECORD_SIZE));
		assert_true(send_record(display, RECORD_SIZE - 4, cuts[i]));
	}
	finish();
	assert_int_equal(size_of(spec.frames_fd), ARRAY_SIZE(cuts) * RECORD_SIZE);
}

static void a_flood_of_frames_stops_at_the_limit(void **state)
{
	AUTO_CLOSE int display = connect_display();

	(void)state;
	while (send_record(display, RECORD_SIZE - 4, RECORD_SIZE))
		;
	assert_int_equal(reason_for_stopping(), -EFBIG);
	order(SCRIBE_EVENT, "too late\n", -1);
	finish();
	assert_int_equal(size_of(spec.events_fd), strlen("last\n"));
	assert_int_equal(size_of(spec.frames_fd), (LIMIT - KIB) / RECORD_SIZE * RECORD_SIZE);
}

static void a_flood_of_events_stops_at_the_limit(void **state)
{
	char line[RECORD_SIZE + 1] = { 0 };

	(void)state;
	memset(line, '\n', RECORD_SIZE);
	for (size_t sent = 0; sent < 2 * LIMIT; sent += RECORD_SIZE)
		order(SCRIBE_EVENT, line, -1);
	assert_int_equal(reason_for_stopping(), -EFBIG);
	finish();
	assert_in_range(size_of(spec.events_fd), LIMIT - 2 * KIB, LIMIT);
}

static void an_impossible_length_is_an_error(void **state)
{
	AUTO_CLOSE int display = connect_display();

	(void)state;
	assert_true(send_record(display, RECORDING_LENGTH_MAX + 1, 4));
	assert_int_equal(reason_for_stopping(), -EBADMSG);
	finish();
	assert_int_equal(size_of(spec.frames_fd), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_record_that_is_cut_off_anywhere_is_dropped,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_flood_of_frames_stops_at_the_limit, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_flood_of_events_stops_at_the_limit, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(an_impossible_length_is_an_error, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
