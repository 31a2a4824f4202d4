/*
 * The manager's view of one session: connections to its processes, and a copy of the record that
 * its keeper holds. Nothing here is lost with the manager.
 */
#pragma once

#include <sys/queue.h>

#include "common/limits.h"
#include "common/loop.h"
#include "common/peer.h"
#include "manager/use.h"

/* How long one of our processes may take over a call that has nothing to wait for. */
#define WORKER_TIMEOUT_MS 30000

enum worker {
	WORKER_KEEPER,
	WORKER_DISPLAY,
	WORKER_PROXY,
	WORKER_GUEST,
	WORKER_PAGE,
	WORKER_COUNT,
};

enum session_state {
	SESSION_STARTING, /* No client can see it yet. */
	SESSION_RUNNING,
	SESSION_ENDING,
	SESSION_ENDED, /* Its keeper has gone. */
};

/* See turn.h. */
struct turns {
	TAILQ_HEAD(, call) calls;
	size_t count;
};

struct session {
	TAILQ_ENTRY(session) link; /* The registry's. */
	unsigned int references;

	char id[SESSION_ID_SIZE];
	enum session_state state;
	char *end_reason;
	bool is_paused;
	uint64_t paused_ms, resumed_ms; /* When it last was, or 0. */
	uint64_t skipped_ms;		/* The length of the pauses that are over. */
	size_t saving_count;		/* Snapshots that its keeper is taking. */
	struct use use;

	/* As build.c makes it, and control.h and revocation.h add to it. NULL until published. */
	json_t *record;

	struct feed *feed; /* NULL while nobody subscribes to its events. */

	int sessions_fd;
	struct peer *workers[WORKER_COUNT];
	STAILQ_HEAD(, session_waiter) waiters;

	struct turns turns, holder_turns;
	struct control *control; /* NULL until someone takes control or asks for a person. */

	json_t *unsent_events; /* Those of session_raise_soon, or NULL. */
	struct timer *event_delay;

	json_t *troubles; /* The names of those that have been logged, or NULL. */

	size_t tunnel_count; /* WebSockets on its `ports` route. */
	size_t cdp_client_count;
};

/* Takes keeper_fd, and borrows sessions_fd. Returns NULL if the socket cannot be watched. */
struct session *session_new(const char *id, int keeper_fd, int sessions_fd);

/* One of which only the end is known. Its record is empty. */
struct session *session_new_ended(const char *id, const char *reason);
struct session *session_hold(struct session *session);
void session_release(struct session *session);

/* As peer_ask, but if the worker cannot be reached it fails at once, and on_answer is not called.
 */
int session_ask(struct session *session, enum worker worker, const struct peer_request *request,
		struct fault *fault);

/*
 * Logs an event, which subscribers then get. Takes fields, an object that is within
 * JOURNAL_EVENT_SIZE_MAX. A session that is ending logs nothing more.
 */
void session_raise(struct session *session, const char *type, json_t *fields);

/*
 * The same a few milliseconds later, so that the answer to the call that it tells of is out first.
 * It keeps its time, and still reaches the keeper before anything else that is sent there.
 */
void session_raise_soon(struct session *session, const char *type, json_t *fields);

/* Asks the keeper to remove the session. The first reason stands. */
void session_end(struct session *session, const char *reason);

/* Hangs up on all its processes and counts it as ended, though it may run on. */
void session_disconnect(struct session *session, const char *reason);

/* Calls on_end once the keeper has gone, which may be at once. */
void session_await_end(struct session *session, loop_fn *on_end, void *context);

/* Sets session_ended, with the reason, unless the session is starting or running. */
int session_check_alive(const struct session *session, struct fault *fault);

/* Notes what the keeper has said. Requests to the workers that a pause stops wait for its end. */
void session_set_paused(struct session *session, bool is_paused);

/* Likewise around each snapshot, for a part of which the session is frozen. */
void session_set_saving(struct session *session, bool is_saving);

/* Like loop_now_ms, but it stands still while the session is paused. */
uint64_t session_now_ms(const struct session *session);

/* Sets paused if the session is. */
int session_check_awake(const struct session *session, struct fault *fault);

/* Sets unsupported if the session has no screen. */
int session_check_screen(const struct session *session, struct fault *fault);
