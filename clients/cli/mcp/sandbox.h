/* The MCP server's way to its session: it asks the warden, and holds the exposed ports open. */
#pragma once

#include "clients/cli/mcp/content.h"
#include "clients/cli/mcp/warden.h"

/* One of the two is NULL. */
typedef void mcp_opened_fn(const struct mcp_grant *grant, const struct fault *fault);

/* Parses and looks up the invocation's --expose. Returns 0, EXIT_USAGE or an error. */
int mcp_sandbox_expose(struct invocation *invocation);

/*
 * fd leads to the warden, and stays the caller's. url, if not NULL, is borrowed, and is opened in
 * the session once its ports are exposed.
 */
void mcp_sandbox_init(struct invocation *invocation, int fd, json_t *url);
void mcp_sandbox_finish(void);

/*
 * Gets the session ready, and calls on_opened from the loop. While that is under way, asking again
 * does nothing.
 */
void mcp_sandbox_open(mcp_opened_fn *on_opened);

/* Adds the watch URL, if the model has yet to hear of it. */
void mcp_sandbox_introduce(struct mcp_content *content);
