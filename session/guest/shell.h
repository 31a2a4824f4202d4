/*
 * Named shells. Each call gets a fresh bash, which loads the state that the last one left and
 * prints its own as it ends. So no command can break a shell: at worst its changes are lost.
 * The guest only stores that text, and gives it back to the same user.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "session/guest/user.h"

/* For `bash -c`, with shell_turn.fd as descriptor 3. It is one line, so that errors say line 1. */
#define SHELL_SCRIPT                                                             \
	". /dev/fd/3; __deskbox_enter; builtin eval -- \"$__deskbox_command\"; " \
	"{ __deskbox_save; } 2>/dev/null"

/* The same for `sh -c`. */
#define SHELL_SCRIPT_POSIX                                                                 \
	". /dev/fd/3; __deskbox_enter; eval \" $__deskbox_command\"; { __deskbox_save; } " \
	"2>/dev/null"

#define SHELL_POSIX "/bin/sh"

/* The path of bash if the session has one now, and else SHELL_POSIX. */
const char *shell_program(void);

/* One call's use of a shell. */
struct shell_turn {
	int fd;
	char *key;
	json_t *loaded; /* NULL for a new shell. */
	size_t script_size;
};

/* params are those of exec.run, checked, with `shell`. The caller owns *ret. */
int shell_begin(const json_t *params, bool is_bash, const struct user *user,
		struct shell_turn **ret);

/*
 * Keeps the state that bash left, if that is whole and has changed, and frees the turn. Without
 * may_overwrite, what another call has saved meanwhile stays. Accepts NULL.
 */
void shell_end(struct shell_turn *turn, bool may_overwrite);
