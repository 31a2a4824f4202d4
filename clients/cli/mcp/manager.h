/* A manager for one `deskbox mcp`, on a free port, with a state directory that is removed after. */
#pragma once

#include <sys/types.h>

#include "common/fault.h"

/* All zeroes is one that has not been started. */
struct mcp_manager {
	char *state_dir;
	pid_t pid;
};

/*
 * Starts it unless it is running, and blocks until it serves. After a crash it finds its sessions
 * again. Its data directory is that of usual_state_dir, or for NULL that of a plain `serve`.
 */
int mcp_manager_ensure(struct mcp_manager *manager, const char *usual_state_dir,
		       struct fault *fault);

/* Stops it, which ends its sessions, and waits for that. */
void mcp_manager_finish(struct mcp_manager *manager);
