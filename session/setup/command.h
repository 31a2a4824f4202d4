/* Running the system's tools for `deskbox setup`. */
#pragma once

#include <stdbool.h>

#include "common/fault.h"

/* Its path, to be freed, or NULL. It is looked for in PATH, and then where root's tools are. */
char *command_find(const char *name);

struct command {
	const char *const *argv;
	bool as_root;	   /* Through sudo, unless this is root already. */
	const char *input; /* Its standard input, or NULL for ours. With one it has no output. */
};

/* Waits for it. Any status but 0 is a failure. */
int command_run(const struct command *command, struct fault *fault);
