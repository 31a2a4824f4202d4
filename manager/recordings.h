/* The recordings in the data directory. The manager makes each, and its keeper fills it. */
#pragma once

#include "common/launch.h"
#include "manager/session.h"

/* data_fd is the data directory, and `user` who the manager is about to become. */
int recordings_init(int data_fd, const struct launch_ready *user, struct fault *fault);
void recordings_finish(void);

/* Starts recording as params say, and calls on_done later. fault is NULL if that succeeded. */
void recordings_start(struct session *session, const json_t *params,
		      void (*on_done)(void *context, const struct fault *fault), void *context);

/* Removes what there is of that session's recording, and calls on_done later. */
void recordings_discard(const struct session *session, loop_fn *on_done, void *context);
