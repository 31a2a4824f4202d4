/* The manager's end of the launcher, and the other programs that it runs while it starts. */
#pragma once

#include "common/fault.h"
#include "common/launch.h"
#include "manager/config.h"

/*
 * These two block, and are for start-up. -ECANCELED means that the program refused, and has logged
 * the reason itself.
 */
int launcher_check_proxy_flags(const struct config *config, struct fault *fault);
int launcher_start(const struct config *config, int state_fd, int data_fd, struct launch_ready *ret,
		   struct fault *fault);

/* Borrows the directory of the memory cgroup that sessions count against, or gives -1. */
int launcher_memory_cgroup(void);

/* Returns a socket on which the new keeper of that session will answer. Never blocks. */
int launcher_start_keeper(const char *id);

/* The same for a new store, which exits when the socket is closed. */
int launcher_start_store(void);

/* Calls on_exit from the loop if the launcher dies. */
void launcher_watch(void (*on_exit)(void *context), void *context);

/* Hangs up, and waits for the launcher to tidy up and exit. */
void launcher_stop(void);
