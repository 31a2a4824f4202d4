#include "clients/cli/reel.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "clients/cli/tape.h"
#include "common/file.h"
#include "common/own.h"
#include "tests/unit/unit.h"

#define ID "one"
#define START 1000
#define PIECES 12

/* A file, and where each of its lines or records ends. Piece i has the time START + i + 1. */
struct part {
	struct buffer bytes;
	size_t ends[PIECES];
};

static char directory[] = "/tmp/deskbox-reel-XXXXXX";
static int shelf_fd;

static void add_number(struct buffer *out, uint64_t number, size_t size)
{
	uint64_t big = htobe64(number);

	assert_int_equal(buffer_append(out, (uint8_t *)&big + sizeof(big) - size, size), 0);
}

static void add_patch(struct buffer *out, size_t second, uint64_t *seed)
{
	uint8_t rest[64];
	size_t size = unit_below(seed, sizeof(rest));

	add_number(out, TAPE_HEAD_SIZE - 4 + size, 4);
	add_number(out, second * 1000, 8);
	add_number(out, 640, 2);
	add_number(out, 480, 2);
	add_number(out, unit_below(seed, 321), 2);
	add_number(out, unit_below(seed, 241), 2);
	assert_int_equal(buffer_append(out, "\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 16), 0);
	add_number(out, 320, 4);
	add_number(out, 240, 4);
	unit_fill(seed, rest, size);
	assert_int_equal(buffer_append(out, rest, size), 0);
}

static void add_event(struct buffer *out, size_t second, uint64_t *seed)
{
	assert_int_equal(buffer_printf(out, "{\"type\":\"exec\",\"time\":%zu%*s}\n", second,
				       (int)unit_below(seed, 40), ""),
			 0);
}

static void put_file(const char *path, const void *data, size_t size)
{
	unlinkat(shelf_fd, path, 0);
	assert_int_equal(file_create(shelf_fd, path, 0600, data, size), 0);
}

static void expect_reel(size_t size, size_t count)
{
	AUTO_REEL struct reel reel = REEL_EMPTY;
	struct fault fault;

	assert_int_equal(reel_open(&reel, shelf_fd, ID, &fault), 0);
	assert_int_equal(reel.events_size + reel.frames_size, size);
	assert_int_equal((size_t)reel.last_time, START + count);
}

static void cut_everywhere(const char *path, void (*add)(struct buffer *, size_t, uint64_t *))
{
	struct part part = { 0 };
	uint64_t seed = 7;

	for (size_t i = 0; i < PIECES; i++) {
		add(&part.bytes, START + i + 1, &seed);
		part.ends[i] = part.bytes.size;
	}
	for (size_t cut = 0, count = 0; cut <= part.bytes.size; cut++) {
		count += cut == part.ends[count];
		put_file(path, part.bytes.data, cut);
		expect_reel(count ? part.ends[count - 1] : 0, count);
	}

	/* After a power cut, a file may end in zeroes that were never written. */
	AUTO_CLOSE int fd = openat(shelf_fd, path, O_WRONLY | O_CLOEXEC);
	assert_int_equal(ftruncate(fd, 2 * TAPE_LINE_MAX), 0);
	expect_reel(part.bytes.size, PIECES);

	assert_int_equal(unlinkat(shelf_fd, path, 0), 0);
	buffer_finish(&part.bytes);
}

static void frames_cut_at_any_byte_are_read_up_to_the_cut(void **state)
{
	(void)state;
	cut_everywhere(ID "/frames", add_patch);
}

static void events_cut_at_any_byte_are_read_up_to_the_cut(void **state)
{
	(void)state;
	cut_everywhere(ID "/events", add_event);
}

static int make_shelf(void **state)
{
	static const char meta[] = "{\"version\":1,\"kind\":\"desktop\",\"started_at\":1000}";

	(void)state;
	assert_non_null(mkdtemp(directory));
	shelf_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	assert_int_equal(mkdirat(shelf_fd, ID, 0700), 0);
	put_file(ID "/meta.json", meta, strlen(meta));
	return 0;
}

static int remove_shelf(void **state)
{
	(void)state;
	unlinkat(shelf_fd, ID "/meta.json", 0);
	unlinkat(shelf_fd, ID, AT_REMOVEDIR);
	close_fd(&shelf_fd);
	return rmdir(directory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_cut_at_any_byte_are_read_up_to_the_cut),
		cmocka_unit_test(events_cut_at_any_byte_are_read_up_to_the_cut),
	};

	return cmocka_run_group_tests(tests, make_shelf, remove_shelf);
}
