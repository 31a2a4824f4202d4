/* A command as the parameters of exec.run and exec.start give it, with its shell and its timeout.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/fault.h"
#include "common/loop.h"
#include "session/guest/user.h"

struct task;

struct task_outcome {
	int exit_code;
	bool timed_out;
};

/* fault is NULL unless the program could not be set up. The task has been freed. */
typedef void task_exit_fn(struct task_outcome outcome, const struct fault *fault, void *context);

/* Borrowed until task_start returns. */
struct task_options {
	const json_t *params;
	int fds[3];	   /* As for a command. With `pty`, the first is its terminal. */
	bool runs_aside;   /* It must not undo what later calls do to its named shell. */
	loop_fn *on_start; /* Optional, as for a command. */
	task_exit_fn *on_exit;
	void *context;
};

const struct user *task_user(const json_t *params);

/* Checks the parameters, and starts it. */
int task_start(const struct task_options *options, struct task **ret, struct fault *fault);

/* As command_signal. */
void task_signal(struct task *task, int number);
