/* A long-running process: a task with open standard input and a backlog of its output. */
#pragma once

#include "common/peer.h"
#include "session/guest/backlog.h"
#include "session/guest/intake.h"
#include "session/guest/task.h"

enum process_state {
	PROCESS_STARTING,
	PROCESS_RUNNING,
	PROCESS_ENDED, /* All of its output is in the backlog. */
};

/* Where one stream comes from. */
struct process_source {
	struct process *process;
	int fd;
	struct watch *watch; /* NULL for a stream that it lacks, or that has ended. */
};

/* Gets new output or a new state. A fault says why it could not start, and it has then ended. */
typedef void process_change_fn(const struct fault *fault, void *context);

struct process {
	enum process_state state;
	struct task_outcome outcome; /* Once it has ended. */
	bool has_terminal;
	bool has_open_line; /* Its input so far ends in no line break. */
	struct backlog backlog;

	struct task *task;
	struct intake *intake;
	struct process_source sources[STREAM_COUNT]; /* A terminal is the first. */
	int inner_fd; /* Keeps a terminal from hanging up while the program has closed it. */
	process_change_fn *on_change;
	void *context;
};

/* From the parameters and the tail of exec.start. The caller owns *ret. */
int process_start(const struct peer_call *call, process_change_fn *on_change, void *context,
		  struct process **ret, struct fault *fault);

/* It has ended, and its backlog has no cursor. on_change may call this. */
void process_free(struct process *process);

/* Call this when a cursor has moved or closed: output is not read while the backlog is full. */
void process_resume(struct process *process);

/* Takes call, an exec.write, and answers it. */
void process_write(struct process *process, struct peer_call *call);

/* Both do nothing once it has ended. */
void process_signal(struct process *process, int number);
int process_resize(struct process *process, int columns, int rows, struct fault *fault);
