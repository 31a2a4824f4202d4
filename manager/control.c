#include "manager/control.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/revocation.h"
#include "manager/turn.h"
#include "manager/websocket.h"

/* The holder is looked for this often, and at least this many times before it counts as absent. */
#define PROBE_INTERVAL_MAX_MS 1000
#define PROBES_MIN 4

/* A control.request that waits. */
struct plea {
	LIST_ENTRY(plea) link;
	struct call *call;
	struct client_stream stream;
	struct timer *timer;
	double expires_at;
};

struct control {
	struct session *session; /* Which owns this until it has ended. */
	struct grant holder;	 /* All zeroes for nobody. */
	uint64_t take_count;
	struct handover *handover; /* The latest, until the display has carried it out. */

	/* Absence is counted in probes, so that a manager that was held up blames nobody. */
	struct timer *probe;
	uint64_t probed_at_ms;
	uint64_t absent_ms;
	uint64_t absence_max_ms;

	LIST_HEAD(, plea) pleas; /* The latest first. */
	size_t plea_count;
};

/* What waits for the display to end the last holder's input, and to let go of the keys. */
struct handover {
	struct session *session; /* Held. */
	STAILQ_HEAD(, call) calls;
	const char *reason;
};

const char *control_holder(const struct session *session)
{
	const struct control *control = session->control;

	return control && control->holder.identity[0] ? control->holder.identity : NULL;
}

bool control_is_callers(const struct call *call)
{
	return text_equal(control_holder(call->session), call->client->grant.identity);
}

void control_admit(struct call *call)
{
	struct control *control = call->session->control;

	call->take_count = control ? control->take_count : 0;
	if (control && control_is_callers(call))
		control->absent_ms = 0;
}

int control_check(const struct call *call, struct fault *fault)
{
	const struct control *control = call->session->control;
	bool needs_control = call->method->is_input && call->client->grant.role == ROLE_CONTROL;

	if ((!call->gives_input && !needs_control) || control_is_callers(call))
		return 0;
	if (control_holder(call->session))
		return fault_set(fault, FAULT_HUMAN_IN_CONTROL,
				 "A person has control, so input is refused; you can still look, "
				 "and control.request waits until they hand it back.");
	if (needs_control)
		return fault_set(fault, FAULT_FORBIDDEN,
				 "A ticket with the role \"control\" may call %s only after "
				 "control.take.",
				 call->method->name);
	if (control && control->take_count != call->take_count)
		return fault_set(fault, FAULT_HUMAN_IN_CONTROL,
				 "A person took control meanwhile, and has handed it back; look at "
				 "the screen before you go on.");
	return 0;
}

bool control_postpone(struct call *call)
{
	struct control *control = call->session->control;

	if (!control || !control->handover)
		return false;
	STAILQ_INSERT_TAIL(&control->handover->calls, call, postponed);
	return true;
}

static json_t *describe_plea(const struct plea *plea)
{
	return json_pack("{sO sf}", "message", json_object_get(plea->call->params, "message"),
			 "expires_at", plea->expires_at);
}

void control_get(struct call *call)
{
	const struct control *control = call->session->control;
	const struct plea *plea = control ? LIST_FIRST(&control->pleas) : NULL;
	bool held = control_holder(call->session) != NULL;
	bool yours = control_is_callers(call);
	struct fault unused;
	bool may_take = (call->client->grant.role & (ROLE_CONTROL | ROLE_TOKEN)) &&
			(!held || yours) && session_check_screen(call->session, &unused) == 0;

	call_reply(call, json_pack("{sb sb sb so}", "held", held, "yours", yours, "may_take",
				   may_take, "request", plea ? describe_plea(plea) : json_null()));
}

/* Takes params. With no on_answer it is a notification. */
static void tell(struct session *session, enum worker worker, const char *method, json_t *params,
		 peer_answer_fn *on_answer, void *context)
{
	struct fault fault;
	const struct peer_request request = {
		.method = method,
		.params = params,
		.on_answer = on_answer,
		.context = context,
		.timeout_ms = WORKER_TIMEOUT_MS,
	};

	if (session_ask(session, worker, &request, &fault) < 0 && on_answer)
		on_answer(&(struct peer_answer){ .fault = &fault }, context);
}

static void save(const struct control *control)
{
	json_t *change = json_pack(
		"{s{ss* sI sI sI sb}}", "control", "holder", control_holder(control->session),
		"expires_ms", (json_int_t)control->holder.expires_ms, "key_number",
		(json_int_t)control->holder.key_number, "absence_ms",
		(json_int_t)control->absence_max_ms, "requested", control->plea_count > 0);

	json_object_update(control->session->record, change);
	tell(control->session, WORKER_KEEPER, "keeper.amend", change, NULL, NULL);
}

/* Takes fields, which may be NULL. */
static void announce(const struct control *control, const char *state, json_t *fields)
{
	json_t *event = json_pack("{ss}", "state", state);

	json_object_update_new(event, fields);
	session_raise(control->session, "control", event);
}

/* Returns its call, which the caller has to answer. */
static struct call *plea_free(struct plea *plea)
{
	struct call *call = plea->call;

	LIST_REMOVE(plea, link);
	call->session->control->plea_count--;
	client_remove_stream(&plea->stream);
	timer_free(plea->timer);
	free(plea);
	return call;
}

/* A display that fails here has lost its viewers and its actions, and learns the holder anew. */
static void on_display_told(struct peer_answer *answer, void *context)
{
	AUTO_FREE struct handover *handover = context;
	struct control *control = handover->session->control;
	struct fault fault;

	(void)answer;
	if (control && control->handover == handover)
		control->handover = NULL;

	for (struct call *call; (call = STAILQ_FIRST(&handover->calls));) {
		STAILQ_REMOVE_HEAD(&handover->calls, postponed);
		if (session_check_alive(call->session, &fault) < 0)
			call_fail(call, &fault);
		else if (call->method->run == control_request)
			call_reply(call, json_pack("{ss}", "reason", handover->reason));
		else if (call->gives_input)
			call_dispatch(call);
		else
			control_get(call);
	}
	session_release(handover->session);
}

/* call may be NULL. Control that goes back, for a reason, also settles the requests. */
static void hand_over(struct control *control, struct call *call, const char *reason)
{
	struct handover *handover = must_alloc(sizeof(*handover));

	handover->session = session_hold(control->session);
	handover->reason = reason;
	STAILQ_INIT(&handover->calls);
	control->handover = handover;
	for (struct plea *plea = LIST_FIRST(&control->pleas), *next; plea && reason; plea = next) {
		next = LIST_NEXT(plea, link);
		control_postpone(plea_free(plea));
	}
	if (call)
		control_postpone(call);
	save(control);
	tell(control->session, WORKER_DISPLAY, "control.set",
	     json_pack("{ss?}", "holder", control_holder(control->session)), on_display_told,
	     handover);
}

static void hand_back(struct control *control, const char *reason, struct call *call)
{
	control->holder = (struct grant){ 0 };
	timer_stop(control->probe);
	announce(control, "released", json_pack("{ss}", "reason", reason));
	hand_over(control, call, reason);
}

bool control_review(struct session *session)
{
	struct control *control = session->control;
	struct fault ignored;

	if (!control_holder(session) ||
	    (!access_has_expired(&control->holder) &&
	     revocation_check(session, &control->holder, &ignored) == 0))
		return false;
	hand_back(control, "absent", NULL);
	return true;
}

static uint64_t probe_interval_ms(const struct control *control)
{
	return MIN(control->absence_max_ms / PROBES_MIN, PROBE_INTERVAL_MAX_MS);
}

static void start_probe(struct control *control)
{
	control->probed_at_ms = loop_now_ms();
	websocket_ping_all(control->holder.identity, control->session->id);
	timer_start(control->probe, probe_interval_ms(control));
}

static void on_probe(void *context)
{
	struct control *control = context;
	const struct session *session = control->session;

	if (control_review(control->session))
		return;
	if (session->holder_turns.count > 0 ||
	    websocket_any_heard(control->holder.identity, session->id, control->probed_at_ms))
		control->absent_ms = 0;
	else
		control->absent_ms += probe_interval_ms(control);

	if (control->absent_ms > control->absence_max_ms)
		hand_back(control, "absent", NULL);
	else
		start_probe(control);
}

static void on_session_ended(void *context)
{
	AUTO_FREE struct control *control = context;
	struct fault fault;

	(void)session_check_alive(control->session, &fault);
	for (struct plea *plea = LIST_FIRST(&control->pleas), *next; plea; plea = next) {
		next = LIST_NEXT(plea, link);
		call_fail(plea_free(plea), &fault);
	}
	timer_free(control->probe);
	control->session->control = NULL;
}

/* The session has not ended. */
static struct control *control_of(struct session *session)
{
	if (!session->control) {
		session->control = must_alloc(sizeof(*session->control));
		session->control->session = session;
		session->control->probe = timer_new(on_probe, session->control);
		session_await_end(session, on_session_ended, session->control);
	}
	return session->control;
}

static void hold(struct control *control, const struct grant *holder, uint64_t absence_max_ms)
{
	control->holder = *holder;
	control->absence_max_ms = absence_max_ms;
	control->absent_ms = 0;
	start_probe(control);
}

static void restore_holder(struct control *control, const json_t *saved)
{
	struct grant holder = {
		.expires_ms = field_integer(saved, "expires_ms"),
		.key_number = field_integer(saved, "key_number"),
	};

	snprintf(holder.identity, sizeof(holder.identity), "%s", field_text(saved, "holder"));
	if (!text_equal(holder.identity, "token"))
		memcpy(holder.session, control->session->id, sizeof(holder.session));
	hold(control, &holder, (uint64_t)field_integer(saved, "absence_ms"));
}

void control_restore(struct session *session)
{
	const json_t *saved = json_object_get(session->record, "control");

	if (!saved || session->state != SESSION_RUNNING)
		return;

	struct control *control = control_of(session);
	if (field_text(saved, "holder"))
		restore_holder(control, saved);

	/* Whoever asked went with the last manager's connections. */
	if (field_is_true(saved, "requested")) {
		announce(control, "withdrawn", NULL);
		save(control);
	}
}

void control_take(struct call *call)
{
	struct control *control = control_of(call->session);
	bool again = control_is_callers(call);
	struct fault fault;

	if (!again && control_holder(call->session)) {
		fault_format(&fault, FAULT_HUMAN_IN_CONTROL,
			     "Another person has control; wait until they release it.");
		call_fail(call, &fault);
		return;
	}

	hold(control, &call->client->grant,
	     (uint64_t)(field_number(call->params, "absence_s") * 1000));
	if (again) {
		save(control);
		if (!control_postpone(call))
			control_get(call);
		return;
	}
	control->take_count++;
	announce(control, "taken", NULL);
	turn_refuse_waiting(&call->session->turns, control_check);
	hand_over(control, call, NULL);
}

void control_release(struct call *call)
{
	struct fault fault;

	if (!control_holder(call->session)) {
		if (!control_postpone(call))
			control_get(call);
	} else if (control_is_callers(call) || call->client->grant.role == ROLE_TOKEN) {
		hand_back(call->session->control, "released", call);
	} else {
		fault_format(&fault, FAULT_FORBIDDEN,
			     "Another person has control; only they or the token may release it.");
		call_fail(call, &fault);
	}
}

/* Viewers show one request, so one that is still open is announced again. */
static void withdraw(struct plea *plea, const struct fault *fault)
{
	struct control *control = plea->call->session->control;
	const struct plea *first = LIST_FIRST(&control->pleas);
	const struct plea *remaining = first == plea ? LIST_NEXT(plea, link) : first;
	struct call *call = plea_free(plea);

	announce(control, "withdrawn", NULL);
	if (remaining)
		announce(control, "requested", describe_plea(remaining));
	save(control);
	call_fail(call, fault);
}

static void on_plea_expiry(void *context)
{
	struct plea *plea = context;
	struct fault fault;

	fault_format(&fault, FAULT_TIMEOUT,
		     control_holder(plea->call->session)
			     ? "A person still has control after %g s; call control.request again "
			       "to go on waiting."
			     : "Nobody took control within %g s; ask again, or go on without help.",
		     field_number(plea->call->params, "timeout_s"));
	withdraw(plea, &fault);
}

static void on_caller_gone(void *plea)
{
	struct fault fault;

	fault_format(&fault, FAULT_INTERNAL, "The caller has gone.");
	withdraw(plea, &fault);
}

void control_request(struct call *call)
{
	struct control *control = control_of(call->session);
	double timeout_s = field_number(call->params, "timeout_s");
	struct fault fault;

	if (control->plea_count == CONTROL_REQUESTS_MAX || !call->client->transport) {
		fault_format(&fault, FAULT_CAPACITY,
			     "%d requests for a person are open already; wait for one of them.",
			     CONTROL_REQUESTS_MAX);
		call_fail(call, &fault);
		return;
	}

	struct plea *plea = must_alloc(sizeof(*plea));
	*plea = (struct plea){
		.call = call,
		.stream = { .on_close = on_caller_gone, .context = plea },
		.timer = timer_new(on_plea_expiry, plea),
		.expires_at = loop_wall_time() + timeout_s,
	};
	LIST_INSERT_HEAD(&control->pleas, plea, link);
	control->plea_count++;
	client_add_stream(call->client, &plea->stream);
	timer_start(plea->timer, (uint64_t)(timeout_s * 1000));
	announce(control, "requested", describe_plea(plea));
	save(control);
}
