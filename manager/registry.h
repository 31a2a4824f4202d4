/* All the sessions of this manager, and the latest that have ended, so that calls can say why. */
#pragma once

#include "manager/config.h"
#include "manager/session.h"

#define REGISTRY_ENDED_MAX 1024

/*
 * Takes both directories, and finds the sessions that an earlier manager left. on_ready is called
 * once each has answered, which may be at once, or after a few seconds. The caller keeps config
 * alive.
 */
void registry_init(const struct config *config, int sessions_fd, int endings_fd, loop_fn *on_ready,
		   void *context);

/* Hangs up on every session, which leaves the running ones running. */
void registry_finish(void);

const struct config *registry_config(void);

/* How many sessions there are, also those that are starting, warm or ending. */
size_t registry_count(void);

/* Starts a keeper with a new id. The registry owns the session. */
int registry_launch(struct session **ret, struct fault *fault);

/* The session is ready for clients. */
void registry_publish(struct session *session, json_t *record);

/* A session that was published, ended or not. Sets not_found and returns NULL if there is none. */
struct session *registry_find(const char *id, struct fault *fault);

/* The running session after `previous`, oldest first. NULL starts and ends the walk. */
struct session *registry_next(struct session *previous);

/* Ends every session, refuses new ones, and calls on_empty when all have gone. */
void registry_end_all(loop_fn *on_empty, void *context);
