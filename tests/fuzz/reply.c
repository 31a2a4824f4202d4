/* An input is three lines: a method's name, the result that its worker gives, and the tail. */
#include "common/frame.h"
#include "common/own.h"
#include "manager/call.h"
#include "manager/forward.h"
#include "tests/fuzz/fuzz.h"

#define OUTPUT_MAX 64

/* Whatever a session says, a client gets an error or a result of the declared shape. */
static void check_answer(const struct method *method, const struct peer_answer *answer)
{
	AUTO_JSON json_t *params = json_pack("{si ss}", "max_output", OUTPUT_MAX, "encoding",
					     answer->size % 2 ? "text" : "base64");
	const struct call call = { .method = method, .params = params };
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_JSON json_t *result = NULL;
	AUTO_JSON json_t *checked = NULL;
	struct fault fault;

	if (forward_check(&call, answer, &result, &fault) < 0)
		return;

	/* The manager learns these elsewhere. */
	if (param_find(method->results, "out_of_memory"))
		json_object_set_new(result, "out_of_memory", json_false());
	if (method->tells_blocked)
		json_object_set_new(result, "blocked", json_array());
	if (method->finish && method->finish(&call, result, answer->data, answer->size, &fault) < 0)
		return;
	REQUIRE(frame_append_json(&text, result) == 0);
	REQUIRE(param_check(method->results, result, &checked, &fault) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size;
	const uint8_t *json = memchr(data, '\n', size);
	const uint8_t *tail = json ? memchr(json + 1, '\n', (size_t)(end - json - 1)) : NULL;
	AUTO_JSON json_t *result = NULL;
	struct fault fault;

	if (!tail)
		return 0;

	AUTO_FREE char *name = must_format("%.*s", (int)(json - data), data);
	const struct method *method = method_find(name, &fault);
	if (!method || method->run ||
	    frame_parse_json(json, (size_t)(tail - json), &result, &fault) < 0 ||
	    !json_is_object(result))
		return 0;

	check_answer(method, &(struct peer_answer){ .result = result,
						    .data = tail + 1,
						    .size = (size_t)(end - tail - 1),
						    .fd = -1 });
	return 0;
}
