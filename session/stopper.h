/*
 * Stops a session that has no freezer. A child of the keeper attaches to each thread with ptrace.
 * Unlike SIGSTOP that is not seen by a shell's job control, leaves a stopped job stopped, and is
 * undone by the kernel when the child dies.
 */
#pragma once

#include "session/program.h"

/*
 * Blocks until init and all its descendants have stopped, for at most FREEZER_TIMEOUT_MS. They go
 * on at process_finish(ret). After a failure none has stopped.
 */
int stopper_start(struct process *ret, pid_t init);

/* As freezer_list. */
int stopper_list(pid_t init, void (*visit)(pid_t pid, void *context), void *context);
