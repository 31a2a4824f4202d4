/*
 * Whether there is room for another session, and when it may start. Only a few start at once, and
 * the rest wait in the order they came. Shell sessions do not wait behind browsers.
 */
#pragma once

#include "manager/client.h"
#include "manager/session.h"

#define ADMISSION_QUEUE_MAX 512

/* Its owner fills in the first part, and keeps it and what it points to alive. */
struct applicant {
	const json_t *params; /* Those of session.create. */
	const struct client *client;

	/* Gets a new session, which the registry owns, or else a fault. Perhaps at once. */
	void (*on_turn)(void *context, struct session *session, const struct fault *fault);
	void *context;

	TAILQ_ENTRY(applicant) link;
	uint64_t started_ms;
};

void admission_init(void);

/* Refuses those that wait, and all that come later. */
void admission_finish(void);

/* How many sessions clients have or are waiting for, also those that are starting or ending. */
size_t admission_count(void);

/* Whether a session of the default kind would be admitted now. */
bool admission_is_open(void);

/* Sets capacity if clients have, or are waiting for, --max-sessions. */
int admission_check_count(struct fault *fault);

void admission_apply(struct applicant *applicant);

/* For one that got a session, once that is ready or gone. */
void admission_leave(struct applicant *applicant);

/* A warm session has gone, so one that waited for its place may start. */
void admission_retry(void);

/* Sets capacity unless such a session could be warmed without taking room that a caller needs. */
int admission_check_spare(const json_t *params, struct fault *fault);

/* About how many MiB such a session takes to start. */
int64_t admission_cost_mb(const json_t *params);
