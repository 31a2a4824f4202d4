/* The option --copy: directories of this machine that a new session gets as folders. */
#pragma once

#include "clients/cli/invocation.h"

/* Whether there are any. */
bool upload_is_wanted(const struct invocation *invocation);

/* Before there is a session. Returns 0 or EXIT_USAGE. */
int upload_check(const struct invocation *invocation);

/* If there are any, takes "setup" out of params for upload_run. Returns 0 or EXIT_USAGE. */
int upload_hold_setup(const struct invocation *invocation, json_t *params);

/*
 * Into the invocation's session, and then runs the script that was held. What cannot be read or
 * copied is logged and left out.
 */
int upload_run(struct invocation *invocation, struct fault *fault);

/* For a callback of the loop: makes upload_run fail as soon as it can. */
void upload_cancel(void);
