/*
 * The Model Context Protocol on lines of JSON-RPC, with no I/O. Both eras are served: `initialize`
 * opens the older one, and a request that has a version in its `_meta` is of the newer.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/buffer.h"
#include "common/fault.h"
#include "common/limits.h"

#define MCP_LINE_MAX (16 * MIB)
#define MCP_ID_MAX 256 /* Bytes of a request's id. */

struct mcp_request {
	json_t *id;
	bool is_modern;
};

struct mcp_handler {
	/* Borrows one message for the client. */
	void (*send)(const json_t *message);

	/*
	 * A listed tool is called. Everything is borrowed. mcp_protocol_answer has to follow once,
	 * unless the call is cancelled.
	 */
	void (*on_call)(const struct mcp_request *request, const char *tool, json_t *arguments);
	void (*on_cancel)(const json_t *id);
};

struct mcp_protocol {
	const struct mcp_handler *handler;
	json_t *tools; /* As tools/list gives them. Owned. */
	const char *instructions;

	bool is_initialized;
	bool skips_line; /* It was too long, and has been refused. */
	struct buffer line;
	const struct fault *unreadable; /* While a line is served without its tool's arguments. */
};

void mcp_protocol_finish(struct mcp_protocol *protocol);

/* Takes the next bytes of input. The handler is called from within. */
void mcp_protocol_feed(struct mcp_protocol *protocol, const uint8_t *data, size_t size);

/* Takes result. */
void mcp_protocol_answer(const struct mcp_protocol *protocol, const struct mcp_request *request,
			 json_t *result);
