/* Pseudo-terminals, on the session's own /dev/pts. */
#pragma once

#include "session/guest/user.h"

/* The caller owns both ends. The inner one, for the program, belongs to user. */
int terminal_open(const struct user *user, int *ret_outer_fd, int *ret_inner_fd);

/* The program in the foreground gets SIGWINCH. */
int terminal_resize(int outer_fd, int columns, int rows);

/* Sends a signal as its key would, to the foreground. -EINVAL for one that has no key. */
int terminal_signal(int outer_fd, int number);

/* The character that ends the input, usually Ctrl-D. */
char terminal_end_of_file(int outer_fd);
