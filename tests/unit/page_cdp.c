#include "tests/unit/unit.h"

#include <string.h>
#include <sys/socket.h>
#include <uv.h>

#include "common/field.h"
#include "common/file.h"
#include "common/own.h"
#include "session/page/cdp.h"

struct fixture {
	struct cdp *cdp;
	int browser_fd;
	struct buffer heard; /* A word for each callback. */
};

static void on_event(const char *session, const char *method, const json_t *params, void *context)
{
	struct fixture *f = context;

	buffer_printf(&f->heard, "%s@%s=%lld ", method, session ? session : "browser",
		      field_integer(params, "n"));
}

static void on_answer(const json_t *result, const char *error, void *context)
{
	struct fixture *f = context;

	buffer_printf(&f->heard, "%s ", result ? field_text(result, "word") : error);
}

static int set_up(void **state)
{
	struct fixture *f = must_alloc(sizeof(*f));
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	f->cdp = cdp_new(ends[0], on_event, f);
	f->browser_fd = ends[1];
	*state = f;
	return 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct fixture *f = *state;

	cdp_free(f->cdp);
	close(f->browser_fd);
	buffer_finish(&f->heard);
	return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static json_int_t ask(struct fixture *f)
{
	return cdp_call(f->cdp, &(struct cdp_request){ "S", "A.b", NULL, on_answer, f });
}

static void feed(struct fixture *f, const void *data, size_t size)
{
	assert_int_equal(file_write_all(f->browser_fd, data, size), 0);
	uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

static void say(struct fixture *f, const char *message)
{
	feed(f, message, strlen(message) + 1);
}

static void assert_heard(struct fixture *f, const char *expected)
{
	assert_int_equal(buffer_terminate(&f->heard), 0);
	assert_string_equal((const char *)f->heard.data, expected);
	buffer_finish(&f->heard);
}

static void test_a_call_on_the_wire(void **state)
{
	static const char expected[] = "{\"id\":1,\"method\":\"A.b\",\"sessionId\":\"S\"}";
	struct fixture *f = *state;
	char sent[100];

	ask(f);
	assert_int_equal(read(f->browser_fd, sent, sizeof(sent)), sizeof(expected));
	assert_memory_equal(sent, expected, sizeof(expected));
}

static void test_answers_find_their_calls_once(void **state)
{
	struct fixture *f = *state;

	ask(f);
	ask(f);
	cdp_cancel(f->cdp, ask(f));
	say(f, "{\"id\":3,\"result\":{\"word\":\"cancelled\"}}");
	say(f, "{\"id\":2,\"error\":{\"message\":\"refused\"}}");
	say(f, "{\"id\":1,\"result\":{\"word\":\"first\"}}");
	say(f, "{\"id\":1,\"result\":{\"word\":\"again\"}}");
	say(f, "{\"id\":9,\"result\":{\"word\":\"unasked\"}}");
	assert_heard(f, "refused first ");
}

static void test_what_jansson_refuses_still_ends_a_call(void **state)
{
	struct fixture *f = *state;

	for (int i = 0; i < 4; i++)
		ask(f);
	say(f, "{\"id\":1,\"result\":{\"word\":\"\\ud800a\\uDC00\\ud83d\\ud83d\\ude00\\ud83d\"}}");
	say(f, "{\"id\":2,\"result\":{\"word\":\"\\\\ud800\"}}");
	say(f, "{\"id\":3,\"result\":{\"word\":\"large\",\"n\":100000000000000000000}}");
	say(f, "{\"id\":4,\"result\":{\"\\u0000\":1}}");
	assert_heard(
		f, "\ufffda\ufffd\ufffd\U0001f600\ufffd \\ud800 large The answer cannot be read ");
}

static void test_events_survive_any_split_and_any_noise(void **state)
{
	static const char stream[] = "{\"method\":\"A\",\"params\":{\"n\":1}}\0"
				     "{\"method\":\"Lost\",\"params\":{\0"
				     "\0[]\0"
				     "{\"method\":\"B\",\"sessionId\":\"S\",\"params\":{\"n\":2}}";
	struct fixture *f = *state;
	uint64_t seed = 1;

	for (int round = 0; round < 500; round++) {
		uint8_t noise[200] = { 0 };

		unit_fill(&seed, noise, unit_below(&seed, sizeof(noise)));
		feed(f, noise, sizeof(noise));
		for (size_t done = 0, part; done < sizeof(stream); done += part) {
			part = 1 + unit_below(&seed, sizeof(stream) - done);
			feed(f, stream + done, part);
		}
		assert_heard(f, "A@browser=1 B@S=2 ");
	}
}

static void test_an_answer_past_the_limit_becomes_an_error(void **state)
{
	static const char head[] = "{\"id\":1,\"result\":{\"word\":\"";
	static char block[32 * KIB];
	struct fixture *f = *state;

	ask(f);
	ask(f);
	feed(f, head, strlen(head));
	memset(block, 'x', sizeof(block));
	for (size_t sent = 0; sent < CDP_MESSAGE_MAX; sent += sizeof(block))
		feed(f, block, sizeof(block));
	say(f, "\"}}");
	say(f, "{\"id\":2,\"result\":{\"word\":\"next\"}}");
	assert_heard(f, "The answer is larger than 128 MiB next ");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_call_on_the_wire),
		TEST(test_answers_find_their_calls_once),
		TEST(test_what_jansson_refuses_still_ends_a_call),
		TEST(test_events_survive_any_split_and_any_noise),
		TEST(test_an_answer_past_the_limit_becomes_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
