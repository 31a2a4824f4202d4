/*
 * The manager has given up root, so it cannot start another launcher. Hence the launcher keeps a
 * fork of itself asleep, with all its descriptors. When either of the two dies, the other goes on
 * as the launcher and forks a new standby. Requests wait in the socket that both hold.
 */
#pragma once

#include <sys/types.h>

#include "common/loop.h"

/* Also the least time between two takeovers. If the survivor dies within it, the manager exits. */
#define STANDBY_DELAY_MS 100

/* Forks a standby on the loop's next turn. If that takes over, it calls on_takeover. */
void standby_init(loop_fn *on_takeover, void *context);

/* To be told of each child that has been reaped. */
void standby_note_exit(pid_t pid);

/* Kills the standby and waits for it. */
void standby_finish(void);
