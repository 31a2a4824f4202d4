/* The cgroup freezer, on v1 or v2. Unlike SIGSTOP, it can be neither seen nor undone from inside.
 */
#pragma once

#include <sys/types.h>

#include "session/cgroup.h"

/* A process has to run in order to freeze, and may first have to wait for its share of the CPU. */
#define FREEZER_TIMEOUT_MS 5000

/* Blocks until all have stopped. After a failure none has. -EOPNOTSUPP without a freezer. */
int freezer_freeze(const struct cgroup *cgroup);

/* fd is a cgroup's directory. On v1 a process that is killed while frozen dies only now. */
int freezer_thaw(int fd);

/* Calls visit for each process. While they are frozen, none can end or start another. */
int freezer_list(const struct cgroup *cgroup, void (*visit)(pid_t pid, void *context),
		 void *context);
