#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "common/field.h"
#include "common/frame.h"
#include "common/own.h"
#include "manager/reply.h"
#include "manager/request.h"

#define VALID                                                                                      \
	"{\"jsonrpc\":\"2.0\",\"id\":\"a\",\"method\":\"m\",\"params\":{\"data\":\"aGk=\",\"x\":[" \
	"1]}}"

static unsigned int seed = 1;

static size_t random_below(size_t bound)
{
	return (size_t)rand_r(&seed) % bound;
}

static int decode(const void *bytes, size_t size, struct request *request, struct fault *fault)
{
	AUTO_BUFFER struct buffer message = { 0 };

	assert_int_equal(buffer_append(&message, bytes, size), 0);
	return request_decode(request, &message, fault);
}

static void test_data_leaves_the_parameters(void **state)
{
	struct request request = { 0 };
	struct fault fault;

	(void)state;
	assert_int_equal(decode(VALID, strlen(VALID), &request, &fault), 0);
	assert_string_equal(request.method, "m");
	assert_string_equal(json_string_value(request.id), "a");
	assert_false(field_exists(request.params, "data"));
	assert_int_equal(request.data.size, 2);
	assert_memory_equal(request.data.data, "hi", 2);
	request_finish(&request);
}

/* Whatever comes, it is a request or an error that can be sent back. */
static void test_mutations_are_requests_or_answerable(void **state)
{
	size_t accepted = 0, refused = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		AUTO_BUFFER struct buffer answer = { 0 };
		struct request request = { .binary = round % 2 };
		uint8_t bytes[FRAME_LENGTH_SIZE + sizeof(VALID)];
		size_t skip = request.binary ? 0 : FRAME_LENGTH_SIZE;
		size_t size = sizeof(bytes) - 1 - skip;
		struct fault fault;

		frame_put_length(bytes, strlen(VALID));
		memcpy(bytes + FRAME_LENGTH_SIZE, VALID, sizeof(VALID));
		bytes[skip + random_below(size)] = (uint8_t)random_below(256);
		if (round % 5 == 0)
			size = random_below(size);

		if (decode(bytes + skip, size, &request, &fault) == 0) {
			assert_non_null(request.method);
			assert_true(json_is_object(request.params));
			accepted++;
		} else {
			assert_int_equal(reply_encode_error(&answer, &request, &fault, NULL), 0);
			assert_int_not_equal(fault.kind, FAULT_INTERNAL);
			refused++;
		}
		request_finish(&request);
	}
	assert_true(accepted > 500 && refused > 500);
}

static void test_the_id_is_saved_only_from_the_top_level(void **state)
{
	static const struct {
		const char *start;
		json_int_t id;
	} cases[] = {
		{ "{\"id\": 7, \"params\": {\"id\": 8, ", 7 },
		{ "{\"params\": {\"id\": 8, ", 0 },
		{ "{\"x\": {\"id\": 8, \"params\": ", 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct request request = { 0 };
		struct fault fault;

		assert_true(decode(cases[i].start, strlen(cases[i].start), &request, &fault) < 0);
		assert_non_null(request.id);
		assert_int_equal(json_integer_value(request.id), cases[i].id);
		request_finish(&request);
	}
}

static void test_base64_is_spliced_into_any_result(void **state)
{
	static const char *const results[] = { "{}", "{\"a\":{}}" };
	const struct request request = { .id = json_null() };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(results); i++) {
		AUTO_BUFFER struct buffer out = { 0 };
		AUTO_JSON json_t *result = json_loads(results[i], 0, NULL);
		struct fault fault;

		assert_int_equal(reply_encode_result(&out, &request, result, true,
						     (const uint8_t *)"hi", 2, &fault),
				 0);
		AUTO_JSON json_t *answer = json_loadb((const char *)out.data + REPLY_HEADROOM,
						      out.size - REPLY_HEADROOM, 0, NULL);
		json_object_set_new(result, "data", json_string("aGk="));
		assert_true(json_equal(json_object_get(answer, "result"), result));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_data_leaves_the_parameters),
		cmocka_unit_test(test_mutations_are_requests_or_answerable),
		cmocka_unit_test(test_the_id_is_saved_only_from_the_top_level),
		cmocka_unit_test(test_base64_is_spliced_into_any_result),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
