/* Executables held as descriptors, and the child processes that run them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "common/fault.h"

enum program_id {
	PROGRAM_KEEPER,
	PROGRAM_GUEST,
	PROGRAM_PAGE,
	PROGRAM_DISPLAY,
	PROGRAM_PROXY,
	PROGRAM_STORE,
	PROGRAM_COUNT,
};

/* Its file's name, such as "deskbox-guest". */
const char *program_name(enum program_id id);

/*
 * Opens one of ours, beside this executable, so that any user can run it. For those that run
 * inside a session it returns a sealed copy, through which the host's file cannot be reached.
 */
int program_open(enum program_id id, struct fault *fault);

/* Returns a copy of fd in memory that nobody can write. */
int program_seal(int fd, const char *name);

struct program_run {
	int program_fd;
	const char *const *argv;
	const int *fds; /* As for spawn_arrange. */
	size_t fd_count;
	rlim_t open_files; /* The soft limit, as far as the hard one allows. */
	bool shares_log;   /* Its standard error is ours, and it calls log_inherit. */
};

/*
 * For a child. Runs the program with no core dumps, and no environment but the sanitizers' options
 * and the log's. Returns only on failure.
 */
int program_exec(const struct program_run *run);

/* A child that has not been reaped. pidfd becomes readable when it ends. */
struct process {
	pid_t pid;
	int pidfd;
};

#define PROCESS_EMPTY ((struct process){ 0, -1 })

/* Takes a result of spawn_fork, and passes its error on. On failure no child is left. */
int process_adopt(struct process *ret, pid_t pid);

/* Blocks, and returns whether it has ended in time. Either way process_finish is due. */
bool process_await(const struct process *process, int timeout_s);

/* Kills the child unless it has ended, and reaps it. Returns its spawn_exit_code, or 0 if empty. */
int process_finish(struct process *process);
