#include "clients/cli/mcp/protocol.h"

#include <string.h>

#include "clients/cli/mcp/content.h"
#include "common/field.h"
#include "common/frame.h"
#include "common/own.h"
#include "common/text.h"
#include "common/version.h"

#define MODERN_VERSION "2026-07-28"
#define META "io.modelcontextprotocol/"

enum {
	ERROR_PARSE = -32700,
	ERROR_REQUEST = -32600,
	ERROR_METHOD = -32601,
	ERROR_PARAMS = -32602,
	ERROR_VERSION = -32022,
};

/* The newest first. */
static const char *const handshake_versions[] = { "2025-11-25", "2025-06-18", "2025-03-26",
						  "2024-11-05" };

static json_t *describe_server(void)
{
	return json_pack("{ss ss}", "name", "deskbox", "version", DESKBOX_VERSION);
}

static json_t *describe_capabilities(void)
{
	return json_pack("{s{}}", "tools");
}

void mcp_protocol_answer(const struct mcp_protocol *protocol, const struct mcp_request *request,
			 json_t *result)
{
	if (request->is_modern)
		json_object_update_new(result,
				       json_pack("{ss s{so}}", "resultType", "complete", "_meta",
						 META "serverInfo", describe_server()));

	AUTO_JSON json_t *message =
		json_pack("{ss sO so}", "jsonrpc", "2.0", "id", request->id, "result", result);
	protocol->handler->send(message);
}

/* id and data may be NULL. Takes data. */
static void send_error(const struct mcp_protocol *protocol, json_t *id, int code, const char *text,
		       json_t *data)
{
	AUTO_JSON json_t *message =
		json_pack("{ss sO? s{si so so*}}", "jsonrpc", "2.0", "id", id, "error", "code",
			  code, "message", text_to_json(text, strlen(text)), "data", data);

	protocol->handler->send(message);
}

__attribute__((format(printf, 4, 5))) static void
refuse(const struct mcp_protocol *protocol, json_t *id, int code, const char *format, ...)
{
	struct fault fault;
	va_list arguments;

	va_start(arguments, format);
	fault_vformat(&fault, FAULT_INVALID_REQUEST, format, arguments);
	va_end(arguments);
	send_error(protocol, id, code, fault.message, NULL);
}

/* Another run of the server may have other flags, and so other tools. */
static void answer_uncached(const struct mcp_protocol *protocol, const struct mcp_request *request,
			    json_t *result)
{
	if (request->is_modern)
		json_object_update_new(result,
				       json_pack("{si ss}", "ttlMs", 0, "cacheScope", "private"));
	mcp_protocol_answer(protocol, request, result);
}

static void on_initialize(struct mcp_protocol *protocol, const struct mcp_request *request,
			  json_t *params)
{
	const char *version = handshake_versions[0];

	for (size_t i = 0; i < ARRAY_SIZE(handshake_versions); i++)
		if (text_equal(handshake_versions[i], field_text(params, "protocolVersion")))
			version = handshake_versions[i];
	protocol->is_initialized = true;
	mcp_protocol_answer(protocol, request,
			    json_pack("{ss so so ss}", "protocolVersion", version, "capabilities",
				      describe_capabilities(), "serverInfo", describe_server(),
				      "instructions", protocol->instructions));
}

static void on_ping(struct mcp_protocol *protocol, const struct mcp_request *request,
		    json_t *params)
{
	(void)params;
	mcp_protocol_answer(protocol, request, json_object());
}

static void on_discover(struct mcp_protocol *protocol, const struct mcp_request *request,
			json_t *params)
{
	(void)params;
	answer_uncached(protocol, request,
			json_pack("{s[s] so ss}", "supportedVersions", MODERN_VERSION,
				  "capabilities", describe_capabilities(), "instructions",
				  protocol->instructions));
}

static void on_list(struct mcp_protocol *protocol, const struct mcp_request *request,
		    json_t *params)
{
	(void)params;
	answer_uncached(protocol, request, json_pack("{sO}", "tools", protocol->tools));
}

static void on_call(struct mcp_protocol *protocol, const struct mcp_request *request,
		    json_t *params)
{
	const json_t *name = json_object_get(params, "name");
	json_t *arguments = json_object_get(params, "arguments");
	AUTO_BUFFER struct buffer names = { 0 };
	const json_t *tool;
	size_t i;

	if (arguments && !json_is_object(arguments) && !json_is_null(arguments)) {
		refuse(protocol, request->id, ERROR_PARAMS, "`arguments` has to be an object.");
		return;
	}
	if (protocol->unreadable) {
		struct mcp_content refusal = { .is_error = true };

		mcp_content_say(&refusal, "The arguments cannot be read. %s",
				protocol->unreadable->message);
		mcp_protocol_answer(protocol, request, mcp_content_take(&refusal));
		return;
	}
	json_array_foreach(protocol->tools, i, tool) {
		if (json_equal(name, json_object_get(tool, "name"))) {
			protocol->handler->on_call(request, json_string_value(name), arguments);
			return;
		}
		buffer_printf(&names, "%s%s", i > 0 ? ", " : "", field_text(tool, "name"));
	}
	refuse(protocol, request->id, ERROR_PARAMS,
	       "There is no tool \"%.64s\". The tools are %.*s.", json_string_value(name) ?: "",
	       (int)names.size, (const char *)names.data ?: "");
}

enum {
	ERA_UNOPENED = 1,
	ERA_HANDSHAKE = 2,
	ERA_MODERN = 4
};

static const struct method {
	const char *name;
	int eras;
	void (*run)(struct mcp_protocol *protocol, const struct mcp_request *request,
		    json_t *params);
} methods[] = {
	{ "initialize", ERA_UNOPENED | ERA_HANDSHAKE, on_initialize },
	{ "ping", ERA_UNOPENED | ERA_HANDSHAKE, on_ping },
	{ "server/discover", ERA_MODERN, on_discover },
	{ "tools/list", ERA_HANDSHAKE | ERA_MODERN, on_list },
	{ "tools/call", ERA_HANDSHAKE | ERA_MODERN, on_call },
};

static const struct method *find_method(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (text_equal(methods[i].name, name))
			return &methods[i];
	return NULL;
}

static void on_request(struct mcp_protocol *protocol, json_t *id, const char *name, json_t *params)
{
	const json_t *meta = json_object_get(params, "_meta");
	const char *version = field_text(meta, META "protocolVersion");
	const struct mcp_request request = { id, version != NULL };
	const struct method *method = find_method(name);
	int era = version ? ERA_MODERN : protocol->is_initialized ? ERA_HANDSHAKE : ERA_UNOPENED;

	if (version && !text_equal(version, MODERN_VERSION))
		send_error(
			protocol, id, ERROR_VERSION, "That protocol version is not supported.",
			json_pack("{s[s] ss}", "supported", MODERN_VERSION, "requested", version));
	else if (version && !json_is_object(json_object_get(meta, META "clientCapabilities")))
		refuse(protocol, id, ERROR_PARAMS, "`_meta` lacks " META "clientCapabilities.");
	else if (method && (method->eras & era))
		method->run(protocol, &request, params);
	else if (method && era == ERA_UNOPENED)
		refuse(protocol, id, ERROR_PARAMS,
		       "Send `initialize` first, or put " META "protocolVersion in `_meta`.");
	else
		refuse(protocol, id, ERROR_METHOD, "There is no method \"%.64s\".", name);
}

static bool is_id(const json_t *id)
{
	return json_is_integer(id) || (json_is_string(id) && json_string_length(id) <= MCP_ID_MAX);
}

static void on_message(struct mcp_protocol *protocol, const json_t *message)
{
	const char *method = field_text(message, "method");
	json_t *params = json_object_get(message, "params");
	json_t *id = json_object_get(message, "id");

	/* This server asks nothing, and to answer an answer could go on for ever. */
	if (!method && (field_exists(message, "result") || field_exists(message, "error")))
		return;

	if (!method || !text_equal(field_text(message, "jsonrpc"), "2.0") || (id && !is_id(id)))
		refuse(protocol, is_id(id) ? id : NULL, ERROR_REQUEST,
		       "A line holds one JSON-RPC 2.0 request, with a method, and an id that is an "
		       "integer or a string of up to %d bytes. There are no batches.",
		       MCP_ID_MAX);
	else if (id && params && !json_is_object(params) && !json_is_null(params))
		refuse(protocol, id, ERROR_PARAMS, "`params` has to be an object.");
	else if (id)
		on_request(protocol, id, method, params);
	else if (text_equal(method, "notifications/cancelled"))
		protocol->handler->on_cancel(json_object_get(params, "requestId"));
}

/* Empties the object that follows the first "arguments" of a request's `params`. */
static bool drop_arguments(struct buffer *line)
{
	static const char key[] = "\"arguments\"";
	uint8_t *text = line->data;
	size_t depth = 0, last_string = 0, start = 0;
	bool in_string = false;

	for (size_t i = 0; i < line->size; i++) {
		if (in_string) {
			in_string = text[i] != '"';
			i += text[i] == '\\';
		} else if (text[i] == '"') {
			in_string = true;
			last_string = i;
		} else if (text[i] == '{' || text[i] == '[') {
			if (++depth == 3 && i - last_string >= strlen(key) &&
			    memcmp(text + last_string, key, strlen(key)) == 0)
				start = i + 1;
		} else if ((text[i] == '}' || text[i] == ']') && depth-- == 3 && start > 0) {
			memset(text + start, ' ', i - start);
			return true;
		}
	}
	return false;
}

/* A model may write what jansson refuses, such as half a surrogate pair, and needs an answer. */
static void on_unreadable(struct mcp_protocol *protocol, struct buffer *line,
			  const struct fault *fault)
{
	AUTO_JSON json_t *message = NULL;
	struct fault ignored;

	if (!drop_arguments(line) ||
	    frame_parse_json(line->data, line->size, &message, &ignored) < 0 ||
	    !text_equal(field_text(message, "method"), "tools/call")) {
		send_error(protocol, NULL, ERROR_PARSE, fault->message, NULL);
		return;
	}
	protocol->unreadable = fault;
	on_message(protocol, message);
	protocol->unreadable = NULL;
}

static void on_line(struct mcp_protocol *protocol, struct buffer *line)
{
	const char *text = (const char *)line->data;
	AUTO_JSON json_t *message = NULL;
	struct fault fault;

	if (line->size == 0 || text_trim(&text, line->size) == 0)
		return;
	if (frame_parse_json(line->data, line->size, &message, &fault) < 0)
		on_unreadable(protocol, line, &fault);
	else
		on_message(protocol, message);
}

static void gather(struct mcp_protocol *protocol, const uint8_t *data, size_t size)
{
	if (protocol->skips_line || (size <= MCP_LINE_MAX - protocol->line.size &&
				     buffer_append(&protocol->line, data, size) == 0))
		return;
	buffer_finish(&protocol->line);
	protocol->skips_line = true;
	refuse(protocol, NULL, ERROR_REQUEST, "The line is longer than %zu MiB.",
	       MCP_LINE_MAX / MIB);
}

void mcp_protocol_feed(struct mcp_protocol *protocol, const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size;

	for (const uint8_t *newline; (newline = memchr(data, '\n', (size_t)(end - data)));
	     data = newline + 1) {
		gather(protocol, data, (size_t)(newline - data));
		on_line(protocol, &protocol->line);
		buffer_finish(&protocol->line);
		protocol->skips_line = false;
	}
	gather(protocol, data, (size_t)(end - data));
}

void mcp_protocol_finish(struct mcp_protocol *protocol)
{
	json_decref(take_ptr(&protocol->tools));
	buffer_finish(&protocol->line);
}
