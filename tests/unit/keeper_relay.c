#include "tests/unit/unit.h"

#include <string.h>
#include <sys/mman.h>

#include "common/file.h"
#include "common/own.h"
#include "session/relay.h"

/* Writes data to a relay `count` times, with a remark after each, and returns all that it logged.
 */
static char *logged_for(const void *data, size_t size, size_t count, struct buffer *out)
{
	AUTO_CLOSE int log_fd = memfd_create("log", MFD_CLOEXEC);
	AUTO_CLOSE int saved_fd = dup(STDERR_FILENO);
	struct relay *relay = NULL;
	int r = 0;

	assert_int_equal(relay_new(&relay, "guest"), 0);
	dup2(log_fd, STDERR_FILENO);
	for (size_t i = 0; i < count && r == 0; i++) {
		r = file_write_all(relay_input(relay), data, size);
		if (i + 1 < count)
			relay_remark(relay, "remark %zu", i);
	}
	relay_free(relay);
	dup2(saved_fd, STDERR_FILENO);

	assert_int_equal(r, 0);
	lseek(log_fd, 0, SEEK_SET);
	assert_int_equal(file_read_all(log_fd, 16 * MIB, out), 0);
	return (char *)out->data;
}

static void lines_are_named_escaped_and_in_order(void **state)
{
	static const char written[] = "one\n\n\033[2Jtwo\0unfinished";
	AUTO_BUFFER struct buffer out = { 0 };

	(void)state;
	assert_string_equal(logged_for(written, sizeof(written) - 1, 2, &out),
			    "deskbox: guest: one\ndeskbox: guest: \\x1b[2Jtwo\n"
			    "deskbox: guest: unfinished\ndeskbox: guest: remark 0\n"
			    "deskbox: guest: one\ndeskbox: guest: \\x1b[2Jtwo\n"
			    "deskbox: guest: unfinished\n");
}

static void a_flood_is_bounded_and_every_line_has_its_name(void **state)
{
	static uint8_t noise[4 * KIB];
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 3; round++) {
		AUTO_BUFFER struct buffer out = { 0 };
		const char *last = "";
		size_t lines = 0;

		/* No line breaks, only line breaks and letters, and anything. */
		unit_fill(&seed, noise, sizeof(noise));
		for (size_t i = 0; round < 2 && i < sizeof(noise); i++)
			noise[i] = round == 1 && i % 2 ? '\n' : 'x';

		for (char *rest = logged_for(noise, sizeof(noise), 500, &out); *rest; lines++) {
			last = strsep(&rest, "\n");
			assert_memory_equal(last, "deskbox: guest: ", strlen("deskbox: guest: "));
		}
		assert_string_equal(last, "deskbox: guest: too much output; the rest is dropped");
		assert_in_range(lines, 2, RELAY_LINES_MAX + 1);
		assert_in_range(out.size, 1, 5 * RELAY_BYTES_MAX);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_are_named_escaped_and_in_order),
		cmocka_unit_test(a_flood_is_bounded_and_every_line_has_its_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
