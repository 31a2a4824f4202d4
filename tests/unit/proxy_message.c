#include "tests/unit/unit.h"

#include <string.h>

#include "common/own.h"
#include "proxy/message.h"
#include "proxy/refusal.h"

#define AUTO_MESSAGE __attribute__((cleanup(message_finish)))
#define AUTO_PASSED __attribute__((cleanup(passed_finish)))

#define GET "GET / HTTP/1.1\r\nHost: a\r\n"
#define POST "POST / HTTP/1.1\r\nHost: a\r\n"
#define OK "HTTP/1.1 200 OK\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n"
#define UPGRADE "Connection: keep-alive, Upgrade\r\nUpgrade: "
#define NEXT "GET /next HTTP/1.1\r\nHost: b\r\n\r\n"

/* What became of some bytes. Both buffers are terminated. */
struct passed {
	int error;
	bool complete;
	struct buffer out;
	struct buffer left;
};

static void passed_finish(struct passed *passed)
{
	buffer_finish(&passed->out);
	buffer_finish(&passed->left);
}

static int feed(struct message *message, struct passed *passed, const char *text, size_t size)
{
	buffer_append(&passed->left, text, size);
	if (message->part == MESSAGE_IN_HEAD) {
		int r = message_read_head(message, &passed->left);
		if (r <= 0)
			return r;
		assert_int_equal(message_write_head(message, SEQUEL_KEEP_ALIVE, &passed->out), 0);
	}
	return message_copy_body(message, &passed->left, &passed->out);
}

/* Feeds text in two pieces. */
static struct passed pass(enum message_kind kind, const char *text, size_t split)
{
	AUTO_MESSAGE struct message message;
	struct passed passed = { 0 };

	message_init(&message, kind);
	passed.error = feed(&message, &passed, text, split);
	if (passed.error == 0)
		passed.error = feed(&message, &passed, text + split, strlen(text + split));
	passed.complete = passed.error == 0 && message.part == MESSAGE_COMPLETE;
	assert_true(passed.error == 0 || message.problem);
	buffer_terminate(&passed.out);
	buffer_terminate(&passed.left);
	return passed;
}

/* Chunks of one byte, since a longer one is written as two if it comes in two reads. */
static void test_every_split_point_gives_the_same_message(void **state)
{
	static const struct {
		enum message_kind kind;
		const char *in, *out;
	} cases[] = {
		{ MESSAGE_REQUEST,
		  "\r\nGET /x?y HTTP/1.1\r\nEmpty:\r\nhost:A.:80 \r\nK:  v w\t\r\n\r\n",
		  "GET /x?y HTTP/1.1\r\nHost: a\r\nEmpty: \r\nK: v w\r\n\r\n" },
		{ MESSAGE_REQUEST, "GET http://A?q HTTP/1.1\r\nHost: a\r\n\r\n",
		  "GET /?q HTTP/1.1\r\nHost: a\r\n\r\n" },
		{ MESSAGE_REQUEST,
		  POST "Connection: x, content-length, host\r\nX: 1\r\nTE: a\r\nUpgrade: b\r\n"
		       "Proxy-Authorization: c\r\nContent-Length: 5\r\n\r\nhello",
		  POST "Content-Length: 5\r\n\r\nhello" },
		{ MESSAGE_REQUEST, POST CHUNKED "\r\n01;x=y\r\nh\r\n1\r\ni\r\n0\r\nHost: b\r\n\r\n",
		  POST CHUNKED "\r\n1\r\nh\r\n1\r\ni\r\n0\r\n\r\n" },
		{ MESSAGE_RESPONSE, "HTTP/1.0 404 No such\nContent-Length: 2\n\nno",
		  "HTTP/1.1 404 No such\r\nContent-Length: 2\r\n\r\nno" },
		{ MESSAGE_RESPONSE, "HTTP/1.1 304\r\nContent-Length: 9\r\n\r\n",
		  "HTTP/1.1 304 \r\nContent-Length: 9\r\n\r\n" },
		{ MESSAGE_RESPONSE_TO_HEAD, OK CHUNKED "\r\n", OK CHUNKED "\r\n" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *text = must_format("%s" NEXT, cases[i].in);

		for (size_t split = 0; split <= strlen(text); split++) {
			AUTO_PASSED struct passed passed = pass(cases[i].kind, text, split);

			assert_string_equal(passed.out.data, cases[i].out);
			assert_string_equal(passed.left.data, NEXT);
			assert_true(passed.complete);
		}
	}
}

static void test_ambiguous_heads_forward_nothing(void **state)
{
	static const char *const heads[] = {
		POST "Content-Length: 1\r\n" CHUNKED,
		POST CHUNKED "Content-Length: 1\r\n",
		POST "Content-Length: 1\r\nContent-Length: 1\r\n",
		POST CHUNKED CHUNKED,
		POST "Transfer-Encoding: gzip, chunked\r\n",
		POST "Transfer-Encoding: identity\r\n",
		POST "Transfer-Encoding:\r\n",
		POST "Transfer-Encoding : chunked\r\n",
		POST "Content-Length: +1\r\n",
		POST "Content-Length: 1, 1\r\n",
		POST "Content-Length:\r\n",
		POST "Content-Length: 99999999999999999999\r\n",
		"POST / HTTP/1.0\r\n" CHUNKED,
		GET "A: b\r\n c\r\n",
		GET "A: b\nC: d\r\n",
		GET "A: b\rC: d\r\n",
		GET "No colon\r\n",
		GET ": b\r\n",
		GET "Host: a\r\n",
		"GET / HTTP/1.1\r\n",
		"GET / HTTP/1.1\r\nHost: b@a\r\n",
		"GET / HTTP/2.0\r\nHost: a\r\n",
		"GET /\r\nHost: a\r\n",
		"GET /a\tb HTTP/1.1\r\nHost: a\r\n",
		"GET http://b/ HTTP/1.1\r\nHost: a\r\n",
		"GET http://a:81/ HTTP/1.1\r\nHost: a\r\n",
		"GET http://a@b/ HTTP/1.1\r\nHost: a\r\n",
		"CONNECT a:80 HTTP/1.1\r\nHost: a\r\n",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(heads); i++) {
		AUTO_FREE char *text = must_format("%s\r\n", heads[i]);

		for (size_t split = 0; split <= strlen(text); split++) {
			AUTO_PASSED struct passed passed = pass(MESSAGE_REQUEST, text, split);
			if (passed.error == 0 || passed.out.size > 0)
				fail_msg("%s", text);
		}
	}
}

static int error_with_fields(int count, int value_size)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_append_text(&text, GET);
	for (int i = 0; i < count; i++)
		buffer_printf(&text, "A:%0*d\r\n", value_size, 0);
	buffer_append(&text, "\r\n", sizeof("\r\n"));

	AUTO_PASSED struct passed passed = pass(MESSAGE_REQUEST, (char *)text.data, 0);
	assert_int_equal(passed.complete, passed.error == 0);
	return passed.error;
}

static void test_limits_of_a_head(void **state)
{
	int room = (int)(MESSAGE_HEAD_MAX - strlen(GET "A:\r\n\r\n"));

	(void)state;
	assert_int_equal(error_with_fields(1, room), 0);
	assert_int_equal(error_with_fields(1, room + 1), -EBADMSG);
	assert_int_equal(error_with_fields(MESSAGE_FIELDS_MAX - 1, 1), 0);
	assert_int_equal(error_with_fields(MESSAGE_FIELDS_MAX, 1), -EBADMSG);
}

static void read_head(struct message *message, enum message_kind kind, const char *head)
{
	AUTO_BUFFER struct buffer in = { 0 };

	message_init(message, kind);
	buffer_printf(&in, "%s\r\n", head);
	assert_int_equal(message_read_head(message, &in), 1);
}

static bool upgrades(const char *request_head, const char *response_head)
{
	AUTO_MESSAGE struct message request;
	AUTO_MESSAGE struct message response;

	read_head(&request, MESSAGE_REQUEST, request_head);
	read_head(&response, MESSAGE_RESPONSE, response_head);
	return message_grants_upgrade(&response, &request);
}

static void test_an_upgrade_needs_both_ends(void **state)
{
	static const char asks[] = GET UPGRADE "irc, WebSocket\r\n";
	static const char grants[] = "HTTP/1.1 101 Yes\r\n" UPGRADE "websocket\r\n";

	(void)state;
	assert_true(upgrades(asks, grants));
	assert_false(upgrades(GET, grants));
	assert_false(upgrades(GET "Upgrade: websocket\r\n", grants));
	assert_false(upgrades(asks, OK UPGRADE "websocket\r\n"));
	assert_false(upgrades(asks, "HTTP/1.1 101 Yes\r\n"));
	assert_false(upgrades(asks, "HTTP/1.1 101 Yes\r\n" UPGRADE "web\r\n"));
	assert_false(upgrades(GET UPGRADE "h2c\r\n", "HTTP/1.1 101 Yes\r\n" UPGRADE "h2c\r\n"));
}

/* What is written is exactly one message, which a second reader would write out unchanged. */
static void test_damaged_requests(void **state)
{
	static const char *const samples[] = {
		POST "A: b\r\nContent-Length: 12\r\n\r\nhello, world" NEXT,
		POST CHUNKED "Connection: a\r\n\r\n5;x\r\nhello\r\n0\r\nA: b\r\n\r\n" NEXT,
	};
	static const char damage[] = "\r\n\r\n \t:;,019aF\x7f\xff";
	size_t complete = 0;
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		AUTO_FREE char *text = must_strdup(samples[round % 2]);
		size_t size = strlen(text);

		for (size_t left = 1 + unit_below(&seed, 3); left > 0; left--)
			text[unit_below(&seed, size)] =
				damage[unit_below(&seed, sizeof(damage) - 1)];

		AUTO_PASSED struct passed whole = pass(MESSAGE_REQUEST, text, 0);
		AUTO_PASSED struct passed split =
			pass(MESSAGE_REQUEST, text, unit_below(&seed, size));
		assert_int_equal(whole.complete, split.complete);
		if (!whole.complete)
			continue;
		assert_string_equal(whole.left.data, split.left.data);

		AUTO_PASSED struct passed again = pass(MESSAGE_REQUEST, (char *)split.out.data, 0);
		assert_true(again.complete && again.left.size == 0);
		assert_string_equal(again.out.data, split.out.data);
		complete++;
	}
	assert_true(complete > 2000);
}

static void test_a_refusal_is_one_escaped_response(void **state)
{
	const struct refusal refusal = { REFUSAL_DENIED, &(struct host){ "a.test" }, 80, "<b>&" };
	AUTO_BUFFER struct buffer page = { 0 };

	(void)state;
	assert_int_equal(refusal_write_page(&refusal, false, &page), 0);
	buffer_terminate(&page);
	assert_non_null(strstr((char *)page.data, "a.test (port 80): &#60;b&#62;&#38;."));

	AUTO_PASSED struct passed passed = pass(MESSAGE_RESPONSE, (char *)page.data, 0);
	assert_true(passed.complete && passed.left.size == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_split_point_gives_the_same_message),
		cmocka_unit_test(test_ambiguous_heads_forward_nothing),
		cmocka_unit_test(test_limits_of_a_head),
		cmocka_unit_test(test_an_upgrade_needs_both_ends),
		cmocka_unit_test(test_damaged_requests),
		cmocka_unit_test(test_a_refusal_is_one_escaped_response),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
