/* An input is what an MCP client sends. */
#include "clients/cli/mcp/screen.h"
#include "common/field.h"
#include "common/frame.h"
#include "common/own.h"
#include "tests/fuzz/fuzz.h"

static const struct mcp_size screen = { 1920, 1080 };
static struct mcp_protocol protocol;
static struct buffer *output;

static void on_send(const json_t *message)
{
	size_t start = output->size;

	REQUIRE(field_exists(message, "id"));
	REQUIRE(field_exists(message, "result") != field_exists(message, "error"));
	REQUIRE(frame_append_json(output, message) == 0);
	REQUIRE(!memchr(output->data + start, '\n', output->size - start));
	REQUIRE(buffer_append_text(output, "\n") == 0);
}

static void on_call(const struct mcp_request *request, const char *tool, json_t *arguments)
{
	struct mcp_content content = { 0 };
	const struct mcp_action *action;
	AUTO_JSON json_t *params = NULL;
	struct fault fault;

	if (mcp_tool_check(mcp_tool_find(tool), arguments, &action, &params, &fault) < 0 ||
	    mcp_screen_map_params(screen, params, &fault) < 0) {
		mcp_content_say(&content, "%s", fault.message);
	} else {
		REQUIRE((uint64_t)field_integer(params, "x") < (uint64_t)screen.width);
		REQUIRE((uint64_t)field_integer(params, "y") < (uint64_t)screen.height);
		mcp_content_show(&content, params);
	}
	mcp_protocol_answer(&protocol, request, mcp_content_take(&content));
}

static void on_cancel(const json_t *id)
{
	(void)id;
}

static void serve(struct pieces pieces, struct buffer *out)
{
	static const struct mcp_handler handler = { on_send, on_call, on_cancel };
	static json_t *tools;
	AUTO_BUFFER struct buffer piece = { 0 };

	tools = tools ?: mcp_tool_list(true);
	protocol = (struct mcp_protocol){ &handler, json_incref(tools), .instructions = "" };
	output = out;
	for (; pieces_next(&pieces, &piece); buffer_finish(&piece))
		mcp_protocol_feed(&protocol, piece.data, piece.size);
	mcp_protocol_finish(&protocol);
}

static size_t count_lines(const struct buffer *text)
{
	size_t count = 0;

	for (size_t i = 0; i < text->size; i++)
		count += text->data[i] == '\n';
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer input = { 0 };
	AUTO_BUFFER struct buffer whole = { 0 };
	AUTO_BUFFER struct buffer uneven = { 0 };

	fuzz_expand(data, size, &input);
	serve(pieces_whole(input.data, input.size), &whole);
	serve(pieces_uneven(input.data, input.size), &uneven);
	REQUIRE(fuzz_equal(&whole, &uneven));
	REQUIRE(count_lines(&whole) <= count_lines(&input));
	return 0;
}
