#include "tests/unit/unit.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "common/field.h"
#include "common/file.h"
#include "common/limits.h"
#include "common/log.h"
#include "common/own.h"

static json_t *logged_for(const char *text)
{
	AUTO_CLOSE int log_fd = memfd_create("log", MFD_CLOEXEC);
	AUTO_CLOSE int saved_fd = dup(STDERR_FILENO);
	AUTO_BUFFER struct buffer line = { 0 };

	dup2(log_fd, STDERR_FILENO);
	log_worker("guest", "%s", text);
	dup2(saved_fd, STDERR_FILENO);

	lseek(log_fd, 0, SEEK_SET);
	assert_int_equal(file_read_all(log_fd, MIB, &line), 0);
	assert_in_range(line.size, 1, PIPE_BUF);
	assert_ptr_equal(memchr(line.data, '\n', line.size), line.data + line.size - 1);
	return json_loadb((const char *)line.data, line.size, JSON_REJECT_DUPLICATES, NULL);
}

static void any_bytes_make_one_record_that_a_pipe_takes_whole(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (size_t size = 0; size < 3000; size += 7) {
		char text[3000] = "";

		unit_fill(&seed, (uint8_t *)text, size);
		for (size_t i = 0; i < size; i++)
			if (!text[i])
				text[i] = '"';

		AUTO_JSON json_t *record = logged_for(text);
		assert_int_equal(json_object_size(record), 5);
		assert_string_equal(field_text(record, "session"), "local-1");
		assert_string_equal(field_text(record, "process"), "guest");
	}
}

static void a_message_is_inert(void **state)
{
	AUTO_JSON json_t *record = logged_for("a\n\"b\"\033\377\303\251");

	(void)state;
	assert_string_equal(field_text(record, "message"), "a\\x0a\"b\"\\x1b\\xff\303\251");
}

static void a_child_gets_the_format_and_the_session(void **state)
{
	(void)state;
	assert_string_equal(log_variable(), "DESKBOX_LOG=json:local-1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_bytes_make_one_record_that_a_pipe_takes_whole),
		cmocka_unit_test(a_message_is_inert),
		cmocka_unit_test(a_child_gets_the_format_and_the_session),
	};

	setenv("DESKBOX_LOG", "json:local-1", 1);
	log_inherit("keeper");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
