/* An input is a client's message. It is read as text, as a binary frame, and as a frame's JSON. */
#include "manager/request.h"

#include "common/frame.h"
#include "common/own.h"
#include "manager/method.h"
#include "tests/fuzz/fuzz.h"

/* What passes the method's declaration passes again, unchanged. */
static void check_params(const struct request *request)
{
	AUTO_JSON json_t *checked = NULL;
	AUTO_JSON json_t *again = NULL;
	struct fault fault;

	const struct method *method = method_find(request->method, &fault);
	if (!method || param_check(method->params, request->params, &checked, &fault) < 0)
		return;
	REQUIRE(param_check(method->params, checked, &again, &fault) == 0);
	REQUIRE(json_equal(checked, again));
}

static int decode(const struct buffer *input, struct request *request)
{
	AUTO_BUFFER struct buffer message = { 0 };
	struct fault fault = { 0 };

	REQUIRE(buffer_append(&message, input->data, input->size) == 0);
	REQUIRE(request_json_size(&message, request->binary) <= message.size);

	int r = request_decode(request, &message, &fault);
	REQUIRE(!request->id || json_is_null(request->id) || json_is_number(request->id) ||
		json_is_string(request->id));
	if (r < 0) {
		/* Only a notification that was understood as one goes without an answer. */
		REQUIRE(fault.message[0] && (request->id || request->method));
		return r;
	}
	REQUIRE(request->method && json_is_object(request->params));
	REQUIRE(!json_object_get(request->params, "data"));
	REQUIRE(request->data.size <= input->size && (request->has_data || !request->data.size));
	return 0;
}

static void check_oversized(const struct buffer *input, bool binary)
{
	struct request request = { .binary = binary };

	request_salvage_id(&request, input);
	REQUIRE(request.id);
	request_finish(&request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct request text = { 0 }, raw = { .binary = true }, framed = { .binary = true };
	AUTO_BUFFER struct buffer input = { 0 };
	AUTO_BUFFER struct buffer frame = { 0 };
	uint8_t length[FRAME_LENGTH_SIZE];

	fuzz_expand(data, size, &input);
	frame_put_length(length, input.size);
	REQUIRE(buffer_append(&frame, length, sizeof(length)) == 0);
	REQUIRE(buffer_append(&frame, input.data, input.size) == 0);

	int r = decode(&input, &text);
	REQUIRE(decode(&frame, &framed) == r);
	REQUIRE(text.id == framed.id || json_equal(text.id, framed.id));
	if (r == 0) {
		REQUIRE(strcmp(text.method, framed.method) == 0);
		REQUIRE(json_equal(text.params, framed.params) &&
			fuzz_equal(&text.data, &framed.data));
		check_params(&text);
	}
	if (decode(&input, &raw) == 0)
		check_params(&raw);
	check_oversized(&input, false);
	check_oversized(&input, true);

	request_finish(&text);
	request_finish(&raw);
	request_finish(&framed);
	return 0;
}
