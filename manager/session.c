#include "manager/session.h"

#include <stdio.h>

#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"
#include "common/unix.h"
#include "manager/feed.h"
#include "manager/metrics.h"

/* jansson would take 20 ms of the loop over this much. */
#define UNTRUSTED_JSON_MAX MIB
#define PROXY_JSON_MAX (8 * MIB)

#define EVENT_DELAY_MS 10

struct session_waiter {
	STAILQ_ENTRY(session_waiter) link;
	loop_fn *on_ended;
	void *context;
};

static const struct {
	const char *socket;
	const char *name;
	size_t json_max;
} workers[WORKER_COUNT] = {
	[WORKER_KEEPER] = { "keeper", "session's keeper", 0 },
	[WORKER_DISPLAY] = { "display", "session's display", UNTRUSTED_JSON_MAX },
	[WORKER_PROXY] = { "proxy", "session's proxy", PROXY_JSON_MAX },
	[WORKER_GUEST] = { "guest", "session's guest", UNTRUSTED_JSON_MAX },
	[WORKER_PAGE] = { "page", "session's page worker", UNTRUSTED_JSON_MAX },
};

static void send_events(void *context)
{
	struct session *session = context;
	AUTO_JSON json_t *events = take_ptr(&session->unsent_events);

	for (size_t i = 0; i < json_array_size(events) && session->state < SESSION_ENDING; i++)
		peer_notify(session->workers[WORKER_KEEPER], "keeper.raise",
			    json_incref(json_array_get(events, i)));
}

static void mark_ending(struct session *session, const char *reason)
{
	if (session->state >= SESSION_ENDING)
		return;
	session->state = SESSION_ENDING;
	session->end_reason = must_strdup(reason);
}

void session_disconnect(struct session *session, const char *reason)
{
	if (session->state == SESSION_ENDED)
		return;
	send_events(session);
	timer_free(take_ptr(&session->event_delay));
	use_finish(&session->use);
	mark_ending(session_hold(session), reason);
	session->state = SESSION_ENDED;

	for (enum worker worker = 0; worker < WORKER_COUNT; worker++)
		peer_free(take_ptr(&session->workers[worker]));

	while (!STAILQ_EMPTY(&session->waiters)) {
		AUTO_FREE struct session_waiter *waiter = STAILQ_FIRST(&session->waiters);

		STAILQ_REMOVE_HEAD(&session->waiters, link);
		waiter->on_ended(waiter->context);
	}
	session_release(session);
}

static void on_ended(struct peer_call *call, void *session)
{
	mark_ending(session, field_text(call->params, "reason") ?: "crashed");
	peer_reply(call, NULL);
}

static void hold_timeouts(struct session *session, enum worker worker)
{
	if (session->workers[worker] && worker != WORKER_KEEPER && worker != WORKER_PROXY)
		peer_hold_timeouts(session->workers[worker],
				   session->is_paused || session->saving_count > 0);
}

void session_set_paused(struct session *session, bool is_paused)
{
	if (session->is_paused == is_paused)
		return;
	session->is_paused = is_paused;
	if (is_paused) {
		session->paused_ms = loop_now_ms();
	} else {
		session->resumed_ms = loop_now_ms();
		session->skipped_ms += session->resumed_ms - session->paused_ms;
	}
	for (enum worker worker = 0; worker < WORKER_COUNT; worker++)
		hold_timeouts(session, worker);
	use_touch(session);
}

void session_set_saving(struct session *session, bool is_saving)
{
	session->saving_count = is_saving ? session->saving_count + 1 : session->saving_count - 1;
	for (enum worker worker = 0; worker < WORKER_COUNT; worker++)
		hold_timeouts(session, worker);
}

uint64_t session_now_ms(const struct session *session)
{
	return (session->is_paused ? session->paused_ms : loop_now_ms()) - session->skipped_ms;
}

/* Each is logged once, since a session can repeat it at will. */
static void note_trouble(struct session *session, enum metric metric, const char *what,
			 const char *name)
{
	metrics_add(metric, name, 1);
	if (!name || json_object_get(session->troubles, name))
		return;
	if (!session->troubles)
		session->troubles = json_object();
	json_object_set_new(session->troubles, name, json_true());
	log_session(LOG_LEVEL_WARNING, session->id, "%s: %s", what, name);
}

static void on_denials(struct peer_call *call, void *session)
{
	(void)session;
	metrics_add(METRIC_EGRESS_DENIALS, NULL, field_integer(call->params, "count"));
	peer_reply(call, NULL);
}

static void on_event(struct peer_call *call, void *session)
{
	const char *type = field_text(call->params, "type");

	if (text_equal(type, "paused") || text_equal(type, "resumed"))
		session_set_paused(session, text_equal(type, "paused"));
	else if (text_equal(type, "limit"))
		note_trouble(session, METRIC_LIMITS_HIT, "limit hit",
			     field_text(call->params, "limit"));
	else if (text_equal(type, "crashed"))
		note_trouble(session, METRIC_CRASHES, "process crashed",
			     field_text(call->params, "process"));
	feed_add(session, call->params);
	peer_reply(call, NULL);
}

static void on_keeper_gone(struct peer *peer, void *session)
{
	(void)peer;
	mark_ending(session, "crashed");
	feed_end(session);
	session_disconnect(session, "crashed");
}

static struct session *allocate(const char *id, int sessions_fd)
{
	struct session *session = must_alloc(sizeof(*session));

	snprintf(session->id, sizeof(session->id), "%s", id);
	session->references = 1;
	session->sessions_fd = sessions_fd;
	STAILQ_INIT(&session->waiters);
	TAILQ_INIT(&session->turns.calls);
	TAILQ_INIT(&session->holder_turns.calls);
	return session;
}

struct session *session_new_ended(const char *id, const char *reason)
{
	struct session *session = allocate(id, -1);

	session->record = json_object();
	mark_ending(session, reason);
	session->state = SESSION_ENDED;
	return session;
}

struct session *session_new(const char *id, int keeper_fd, int sessions_fd)
{
	static const struct peer_method keeper_methods[] = {
		{ "event", on_event },
		{ "denials", on_denials },
		{ "ended", on_ended },
		{ 0 },
	};
	AUTO_FREE struct session *session = allocate(id, sessions_fd);
	const struct peer_options options = {
		.name = workers[WORKER_KEEPER].name,
		.methods = keeper_methods,
		.context = session,
		.on_close = on_keeper_gone,
	};

	session->workers[WORKER_KEEPER] = peer_new(keeper_fd, &options);
	return session->workers[WORKER_KEEPER] ? take_ptr(&session) : NULL;
}

struct session *session_hold(struct session *session)
{
	session->references++;
	return session;
}

void session_release(struct session *session)
{
	if (!session || --session->references > 0)
		return;
	json_decref(session->record);
	json_decref(session->troubles);
	free(session->end_reason);
	free(session);
}

/* The keeper holds the listening sockets, so this works also while a worker restarts. */
static int connect_worker(struct session *session, enum worker worker)
{
	AUTO_FREE char *path = must_format("%s/%s", session->id, workers[worker].socket);
	const struct peer_options options = {
		.name = workers[worker].name,
		.json_max = workers[worker].json_max,
		.only_answers = true,
	};

	int fd = unix_connect(session->sessions_fd, path);
	if (fd < 0)
		return fd;

	peer_free(session->workers[worker]);
	session->workers[worker] = peer_new(fd, &options);
	hold_timeouts(session, worker);
	return session->workers[worker] ? 0 : -ENOMEM;
}

int session_ask(struct session *session, enum worker worker, const struct peer_request *request,
		struct fault *fault)
{
	const struct peer *peer = session->workers[worker];

	int r = session_check_alive(session, fault);
	if (r == 0 && worker != WORKER_KEEPER && !(peer && peer_is_open(peer))) {
		r = connect_worker(session, worker);
		if (r < 0)
			fault_errno(fault, r, "Cannot reach the %s", workers[worker].name);
	}
	if (r < 0) {
		json_decref(request->params);
		return r;
	}
	if (worker == WORKER_KEEPER)
		send_events(session);
	peer_ask(session->workers[worker], request);
	return 0;
}

void session_raise(struct session *session, const char *type, json_t *fields)
{
	AUTO_JSON json_t *event = json_pack("{ss}", "type", type);

	json_object_update_new(event, fields);
	send_events(session);
	if (session->state < SESSION_ENDING)
		peer_notify(session->workers[WORKER_KEEPER], "keeper.raise", take_ptr(&event));
}

void session_raise_soon(struct session *session, const char *type, json_t *fields)
{
	AUTO_JSON json_t *event = json_pack("{ss sf}", "type", type, "time", loop_wall_time());

	json_object_update_new(event, fields);
	if (session->state >= SESSION_ENDING)
		return;
	if (!session->event_delay)
		session->event_delay = timer_new(send_events, session);
	if (!session->unsent_events) {
		session->unsent_events = json_array();
		timer_start(session->event_delay, EVENT_DELAY_MS);
	}
	json_array_append(session->unsent_events, event);
}

void session_end(struct session *session, const char *reason)
{
	if (session->state >= SESSION_ENDING)
		return;
	send_events(session);
	mark_ending(session, reason);
	peer_notify(session->workers[WORKER_KEEPER], "keeper.end",
		    json_pack("{ss}", "reason", reason));
}

void session_await_end(struct session *session, loop_fn *on_end, void *context)
{
	if (session->state == SESSION_ENDED) {
		on_end(context);
		return;
	}

	struct session_waiter *waiter = must_alloc(sizeof(*waiter));
	*waiter = (struct session_waiter){ .on_ended = on_end, .context = context };
	STAILQ_INSERT_TAIL(&session->waiters, waiter, link);
}

int session_check_alive(const struct session *session, struct fault *fault)
{
	if (session->state < SESSION_ENDING)
		return 0;
	return fault_set(fault, FAULT_SESSION_ENDED,
			 "The session %s has ended (%s); create a new one.", session->id,
			 session->end_reason);
}

int session_check_awake(const struct session *session, struct fault *fault)
{
	if (!session->is_paused || session->state != SESSION_RUNNING)
		return 0;
	return fault_set(fault, FAULT_PAUSED,
			 "The session is paused; session.resume, which needs the token, lets it go "
			 "on.");
}

int session_check_screen(const struct session *session, struct fault *fault)
{
	if (!text_equal(field_text(session->record, "kind"), "shell"))
		return 0;
	return fault_set(fault, FAULT_UNSUPPORTED,
			 "A shell session has no screen; create one of the kind \"desktop\" or "
			 "\"headless\".");
}
