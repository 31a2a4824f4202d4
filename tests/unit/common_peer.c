#include "tests/unit/unit.h"

#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <uv.h>

#include "common/channel.h"
#include "common/field.h"
#include "common/file.h"
#include "common/own.h"
#include "common/peer.h"

#define CALLER_JSON_MAX 200
#define RUN_TIME_MAX_S 120

#define RUN_UNTIL(condition) \
	while (!(condition)) \
	uv_run(uv_default_loop(), UV_RUN_ONCE)

/* What became of a request. */
struct outcome {
	json_int_t number;
	size_t size;
	int answers;
	struct fault fault;
	bool failed;
	bool frees_caller;
};

static struct peer *caller, *callee;
static int callee_fd; /* Borrowed, to write what no peer would. */
static struct peer_call *held;
static int closes;
static uint8_t payload[3 * MIB];

static void on_echo(struct peer_call *call, void *context)
{
	(void)context;
	peer_reply_data(call, json_incref(call->params), call->data, call->size);
}

static void on_return_fd(struct peer_call *call, void *context)
{
	(void)context;
	peer_reply_fd(call, NULL, take_fd(&call->fd));
}

static void on_refuse(struct peer_call *call, void *context)
{
	(void)context;
	peer_fail(call, FAULT_NO_SPACE, "Full: %s", "\xff");
}

static void on_hold(struct peer_call *call, void *context)
{
	(void)context;
	held = call;
}

static void on_quit(struct peer_call *call, void *context)
{
	(void)context;
	peer_free(take_ptr(&callee));
	assert_memory_equal(call->data, payload, call->size);
	peer_reply(call, NULL);
}

static void on_close(struct peer *peer, void *context)
{
	(void)context;
	assert_false(peer_is_open(peer));
	closes++;
}

static void on_answer(struct peer_answer *answer, void *context)
{
	struct outcome *outcome = context;
	eventfd_t number = (eventfd_t)field_integer(answer->result, "n");

	if (outcome->frees_caller)
		peer_free(take_ptr(&caller));
	if (answer->fd >= 0)
		assert_int_equal(eventfd_read(answer->fd, &number), 0);
	if (answer->size > 0)
		assert_int_equal(memcmp(answer->data, payload, answer->size), 0);
	if (answer->fault)
		outcome->fault = *answer->fault;
	outcome->failed = answer->fault != NULL;
	outcome->number = (json_int_t)number;
	outcome->size = answer->size;
	outcome->answers++;
}

static int set_up(void **state)
{
	static const struct peer_method methods[] = {
		{ "echo", on_echo }, { "return_fd", on_return_fd }, { "refuse", on_refuse },
		{ "hold", on_hold }, { "quit", on_quit },	    { 0 },
	};
	int pair[2];

	(void)state;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;
	caller = peer_new(pair[0], &(struct peer_options){ .name = "callee",
							   .on_close = on_close,
							   .json_max = CALLER_JSON_MAX,
							   .accepts_fds = true });
	callee = peer_new(pair[1], &(struct peer_options){ .name = "caller",
							   .methods = methods,
							   .accepts_fds = true });
	callee_fd = pair[1];
	closes = 0;
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	peer_free(take_ptr(&caller));
	peer_free(take_ptr(&callee));
	if (held)
		peer_reply(take_ptr(&held), NULL);
	return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void ask(struct outcome *outcome, struct peer_request request)
{
	request.on_answer = on_answer;
	request.context = outcome;
	request.data = request.data ? request.data : payload;
	peer_ask(caller, &request);
	assert_int_equal(outcome->answers, 0);
}

static void assert_fails(struct outcome *outcome, enum fault_kind kind)
{
	RUN_UNTIL(outcome->answers > 0);
	assert_int_equal(outcome->answers, 1);
	assert_true(outcome->failed);
	assert_int_equal(outcome->fault.kind, kind);
}

static void assert_echoes(size_t size)
{
	struct outcome outcome = { 0 };

	ask(&outcome, (struct peer_request){ .method = "echo",
					     .params = json_pack("{si}", "n", 7),
					     .size = size });
	RUN_UNTIL(outcome.answers > 0);
	assert_int_equal(outcome.number, 7);
	assert_int_equal(outcome.size, size);
}

static void test_answers_may_overtake(void **state)
{
	struct outcome slow = { 0 };

	(void)state;
	ask(&slow, (struct peer_request){ .method = "hold" });
	peer_notify(caller, "refuse", NULL);
	assert_echoes(sizeof(payload));
	assert_int_equal(slow.answers, 0);

	peer_reply(take_ptr(&held), json_pack("{si}", "n", 1));
	RUN_UNTIL(slow.answers > 0);
	assert_int_equal(slow.number, 1);
}

static void test_a_descriptor_goes_and_comes_back(void **state)
{
	struct outcome outcome = { 0 };
	int fd = eventfd(42, EFD_CLOEXEC);

	(void)state;
	ask(&outcome, (struct peer_request){ .method = "return_fd", .fd = &fd });
	assert_int_equal(fd, -1);
	RUN_UNTIL(outcome.answers > 0);
	assert_int_equal(outcome.number, 42);
}

static void test_faults_keep_their_kind(void **state)
{
	AUTO_FREE uint8_t *huge = must_alloc(CHANNEL_FRAME_MAX);
	struct outcome refused = { 0 }, unknown = { 0 }, large = { 0 };

	(void)state;
	ask(&refused, (struct peer_request){ .method = "refuse" });
	ask(&unknown, (struct peer_request){ .method = "nothing" });
	ask(&large,
	    (struct peer_request){ .method = "echo", .data = huge, .size = CHANNEL_FRAME_MAX });
	assert_fails(&refused, FAULT_NO_SPACE);
	assert_string_equal(refused.fault.message, "Full: \xef\xbf\xbd");
	assert_fails(&unknown, FAULT_UNKNOWN_METHOD);
	assert_fails(&large, FAULT_TOO_LARGE);
	assert_echoes(1);
}

static void test_a_late_answer_is_dropped(void **state)
{
	struct outcome outcome = { 0 };

	(void)state;
	ask(&outcome, (struct peer_request){ .method = "hold", .timeout_ms = 1 });
	assert_fails(&outcome, FAULT_TIMEOUT);
	RUN_UNTIL(held);
	peer_reply(take_ptr(&held), NULL);
	assert_echoes(1);
	assert_int_equal(outcome.answers, 1);
}

static void test_waiting_requests_are_limited(void **state)
{
	static struct outcome outcomes[PEER_PENDING_MAX + 1];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++)
		ask(&outcomes[i], (struct peer_request){ .method = "echo" });
	assert_fails(&outcomes[PEER_PENDING_MAX], FAULT_CAPACITY);
	RUN_UNTIL(outcomes[PEER_PENDING_MAX - 1].answers > 0);
	assert_false(outcomes[PEER_PENDING_MAX - 1].failed);
}

static void test_a_handler_may_free_its_peer(void **state)
{
	struct outcome quit = { 0 }, behind = { 0 }, afterwards = { 0 };

	(void)state;
	ask(&quit, (struct peer_request){ .method = "quit", .size = 100 });
	ask(&behind, (struct peer_request){ .method = "hold" });
	assert_fails(&quit, FAULT_INTERNAL);
	assert_fails(&behind, FAULT_INTERNAL);
	assert_null(held);
	assert_int_equal(closes, 1);

	ask(&afterwards, (struct peer_request){ .method = "echo" });
	assert_fails(&afterwards, FAULT_INTERNAL);
}

static void test_an_answer_may_free_the_peer(void **state)
{
	struct outcome first = { .frees_caller = true }, second = { 0 };

	(void)state;
	ask(&first, (struct peer_request){ .method = "echo", .size = 100 });
	ask(&second, (struct peer_request){ .method = "echo" });
	assert_fails(&second, FAULT_INTERNAL);
	assert_int_equal(first.size, 100);
	assert_int_equal(closes, 0);
}

static void test_a_timeout_may_free_the_peer(void **state)
{
	struct outcome outcome = { .frees_caller = true };

	(void)state;
	ask(&outcome, (struct peer_request){ .method = "hold", .timeout_ms = 1 });
	assert_fails(&outcome, FAULT_TIMEOUT);
}

static void test_a_hang_up_may_free_the_peer(void **state)
{
	struct outcome first = { .frees_caller = true }, second = { 0 };

	(void)state;
	ask(&first, (struct peer_request){ .method = "quit" });
	ask(&second, (struct peer_request){ .method = "echo" });
	assert_fails(&first, FAULT_INTERNAL);
	assert_fails(&second, FAULT_INTERNAL);
	assert_int_equal(closes, 0);
}

static void test_an_answer_sent_just_before_leaving_is_read(void **state)
{
	struct outcome outcome = { 0 };

	(void)state;
	ask(&outcome, (struct peer_request){ .method = "hold" });
	RUN_UNTIL(held);
	peer_reply_data(take_ptr(&held), NULL, payload, 50 * KIB);
	peer_free(take_ptr(&callee));
	peer_notify(caller, "echo", NULL);
	RUN_UNTIL(closes > 0);
	assert_int_equal(outcome.size, 50 * KIB);
}

static void assert_closes_on(const char *json)
{
	struct outcome outcome = { 0 };
	uint8_t lengths[2 * FRAME_LENGTH_SIZE];

	assert_int_equal(set_up(NULL), 0);
	ask(&outcome, (struct peer_request){ .method = "hold" });
	frame_put_length(lengths, FRAME_LENGTH_SIZE + strlen(json));
	frame_put_length(lengths + FRAME_LENGTH_SIZE, strlen(json));
	assert_int_equal(file_write_all(callee_fd, lengths, sizeof(lengths)), 0);
	assert_int_equal(file_write_all(callee_fd, json, strlen(json)), 0);
	assert_fails(&outcome, FAULT_INTERNAL);
	assert_int_equal(closes, 1);
	assert_int_equal(tear_down(NULL), 0);
}

static void test_breaking_the_protocol_closes_the_peer(void **state)
{
	AUTO_FREE char *too_long = must_format("{\"id\":1,\"result\":{}}%*s", CALLER_JSON_MAX, "");

	(void)state;
	assert_closes_on("");
	assert_closes_on("{");
	assert_closes_on("[]");
	assert_closes_on("{\"id\":2,\"result\":{}}");
	assert_closes_on("{\"id\":1,\"result\":7}");
	assert_closes_on("{\"id\":1,\"error\":{}}");
	assert_closes_on(too_long);
}

#define PEER_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		PEER_TEST(test_answers_may_overtake),
		PEER_TEST(test_a_descriptor_goes_and_comes_back),
		PEER_TEST(test_faults_keep_their_kind),
		PEER_TEST(test_a_late_answer_is_dropped),
		PEER_TEST(test_waiting_requests_are_limited),
		PEER_TEST(test_a_handler_may_free_its_peer),
		PEER_TEST(test_an_answer_may_free_the_peer),
		PEER_TEST(test_a_timeout_may_free_the_peer),
		PEER_TEST(test_a_hang_up_may_free_the_peer),
		PEER_TEST(test_an_answer_sent_just_before_leaving_is_read),
		cmocka_unit_test(test_breaking_the_protocol_closes_the_peer),
	};
	uint64_t seed = 7;

	/* An answer that never comes would otherwise hang the run. */
	alarm(RUN_TIME_MAX_S);
	unit_fill(&seed, payload, sizeof(payload));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
