/*
 * The MCP tools. Each is declared once, and its schema, its description and the checks of its
 * arguments come from that. An argument has the name of the API's parameter where there is one, so
 * that the manager's errors make sense to the model, and the manager checks the ranges.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/fault.h"

struct mcp_job;

enum mcp_type {
	MCP_TEXT,
	MCP_INTEGER,
	MCP_BOOLEAN,
	MCP_TEXTS,
	MCP_INTEGERS,
	MCP_POINTS,
	MCP_VALUE, /* Text, a boolean, a number, or a list of texts. */
};

struct mcp_param {
	const char *name;
	enum mcp_type type;
	const char *help;
	const char *choices; /* With spaces between, or NULL. */
};

struct mcp_action {
	const char *name;     /* NULL in a tool that has only one. */
	const char *required; /* Names of parameters with spaces between, as is the next. */
	const char *optional;
	const char *help;

	/* Called once the session is ready. It leads to mcp_job_end or mcp_job_fail. */
	void (*run)(struct mcp_job *job);
	const char *method; /* For run. */
};

struct mcp_tool {
	const char *name;
	const char *help;
	const struct mcp_param *params;	  /* Ends with { 0 }. */
	const struct mcp_action *actions; /* Likewise, at the first with no `required`. */

	bool needs_screen; /* So a shell session does not offer it. */
	bool takes_turns;  /* Such calls run one at a time, in the order in which they came. */

	/* Optional: ends a job that has been started. Otherwise it is hung up on. */
	void (*stop)(struct mcp_job *job);
};

extern const struct mcp_tool mcp_tool_computer, mcp_tool_browser, mcp_tool_shell, mcp_tool_files;
extern const struct mcp_tool mcp_tool_ask, mcp_tool_wait;

/* Returns NULL if there is none of that name. */
const struct mcp_tool *mcp_tool_find(const char *name);

/* The array for tools/list, which the caller owns. */
json_t *mcp_tool_list(bool has_screen);

/*
 * Finds the action that arguments ask for, and checks them. *ret_params, which the caller owns, has
 * them without `action` and without those that are null.
 */
int mcp_tool_check(const struct mcp_tool *tool, json_t *arguments,
		   const struct mcp_action **ret_action, json_t **ret_params, struct fault *fault);
