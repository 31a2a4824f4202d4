/*
 * A user's program under a warden: a subreaper of its own, which knows everything that the program
 * starts. When the program exits, so does the warden, and what is left lives on under pid 1.
 */
#pragma once

#include <jansson.h>
#include <signal.h>
#include <stddef.h>

#include "common/fault.h"
#include "common/loop.h"
#include "session/guest/user.h"

#define COMMAND_EXIT_KILLED (128 + SIGKILL)

struct command;

/* fault is NULL unless the program could not be set up. The command has been freed. */
typedef void command_exit_fn(int exit_code, const struct fault *fault, void *context);

/* Borrowed until command_start returns. */
struct command_options {
	char *const *argv; /* The program is looked up in the command's own PATH. */
	const struct user *user;
	const char *cwd;      /* NULL for the image's WORKDIR, or else the user's home. */
	json_t *env;	      /* Checked variables that go over the session's, or NULL. */
	int fds[3];	      /* Standard input, output and error. -1 is /dev/null. */
	const int *fourth_fd; /* Optional: becomes descriptor 3. */
	bool has_terminal;    /* Standard input is a terminal, which becomes its controlling one. */

	/* Optional: the program has been set up. If it ends at once, only on_exit may be called. */
	loop_fn *on_start;
	command_exit_fn *on_exit; /* May be NULL. */
	void *context;
};

/* Lets this process hold as many pipes as it may. Commands keep the limit that it started with. */
void command_init(void);

/* Sets what every later command gets. Takes env. pids is the session's limit, or 0 for none. */
void command_configure(json_t *env, size_t pids);

/* A pipe for a command's standard input or output. The caller owns both ends. */
int command_pipe(int *ret_read_fd, int *ret_write_fd);

/* A program that is missing exits with 127, and one that cannot run with 126, as in a shell. */
int command_start(const struct command_options *options, struct command **ret, struct fault *fault);

/*
 * Kills the program and everything that it started. on_exit follows within a bounded time, with
 * COMMAND_EXIT_KILLED unless the program had ended by itself just before.
 */
void command_kill(struct command *command);

/* After on_start: signals the program's process group. SIGKILL is command_kill. */
void command_signal(struct command *command, int number);
