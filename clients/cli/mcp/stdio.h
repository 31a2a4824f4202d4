/* The MCP server's standard input and output, and the signals that end it. */
#pragma once

#include "clients/cli/mcp/protocol.h"

/* Feeds the protocol until the input ends, the output breaks or a signal says to stop. */
void mcp_stdio_run(struct mcp_protocol *protocol);

/* Queues message as one line. Only during mcp_stdio_run. */
void mcp_stdio_send(const json_t *message);

/* Afterwards: gives the client a moment to read what is still queued. */
void mcp_stdio_finish(void);
