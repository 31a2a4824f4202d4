#include "manager/call.h"

#include <string.h>
#include <uv.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/activity.h"
#include "manager/control.h"
#include "manager/forward.h"
#include "manager/metrics.h"
#include "manager/offload.h"
#include "manager/registry.h"
#include "manager/reply.h"
#include "manager/revocation.h"
#include "manager/turn.h"

/* About what a call takes besides its request: itself, its timers, and its place at a worker. */
#define CALL_WEIGHT (2 * KIB)

/* A result on its way to becoming a message. */
struct outgoing {
	struct call *call;
	json_t *result;
	const uint8_t *data;
	size_t size;
	struct buffer data_copy;

	struct buffer message;
	int error;
	struct fault fault;
};

static int check_credential(const struct call *call, struct fault *fault)
{
	const struct grant *grant = &call->client->grant;

	if (access_check_expiry(grant, fault) < 0)
		return -EINVAL;
	return call->session ? revocation_check(call->session, grant, fault) : 0;
}

static void forget_caller(struct call *call)
{
	if (take_ptr(&call->caller.context))
		client_remove_stream(&call->caller);
}

static void on_caller_gone(void *context)
{
	struct call *call = context;

	forget_caller(call);
	call->method->abandon(call);
}

static int follow_caller(struct call *call, struct fault *fault)
{
	if (!call->method->abandon)
		return 0;
	if (!call->client->transport)
		return fault_set(fault, FAULT_INTERNAL, "The caller has gone.");
	call->caller = (struct client_stream){ .on_close = on_caller_gone, .context = call };
	client_add_stream(call->client, &call->caller);
	return 0;
}

/* The credential is checked again, since the call may have waited for its turn. */
void call_dispatch(struct call *call)
{
	struct fault fault;

	if (check_credential(call, &fault) < 0 || follow_caller(call, &fault) < 0 ||
	    (call->session && control_check(call, &fault) < 0)) {
		call_fail(call, &fault);
		return;
	}
	/* The browser's methods do not pass the display, and would overtake a person's last keys.
	 */
	if (call->gives_input && !control_holder(call->session) && control_postpone(call))
		return;
	activity_begin(call);
	if (call->method->run)
		call->method->run(call);
	else
		forward_call(call);
}

static void call_free(struct call *call)
{
	struct call *next = turn_leave(call);

	if (call->uses_session)
		use_end(call->session);
	forget_caller(call);
	charge_finish(&call->memory);
	request_finish(&call->request);
	json_decref(call->params);
	session_release(call->session);
	client_release(call->client);
	free(call);
	if (next)
		call_dispatch(next);
}

static const char *method_name(const struct call *call)
{
	return call->method ? call->method->name : NULL;
}

/* Takes message. */
static void call_end(struct call *call, struct buffer *message, bool at_capacity)
{
	struct client *client = call->client;
	bool wanted = call->request.id && message->size > 0;

	metrics_time_call(method_name(call), uv_hrtime() - call->started_ns);
	client->call_count--;
	charge_set(&call->memory, 0);
	if (client->transport)
		client->transport->send(client->context, wanted ? message : NULL,
					call->request.binary, at_capacity);
	buffer_finish(message);
	call_free(call);
}

void call_fail(struct call *call, const struct fault *fault)
{
	bool ended = fault->kind == FAULT_SESSION_ENDED && call->session;
	struct buffer message = { 0 };

	activity_end(call, NULL, fault);
	if (call->on_done) {
		call->on_done(call->context, NULL, NULL, 0, fault);
		call_free(call);
		return;
	}
	metrics_count_error(method_name(call), fault->kind);
	if (reply_encode_error(&message, &call->request, fault,
			       ended ? call->session->end_reason : NULL) < 0)
		buffer_finish(&message);
	call_end(call, &message, fault->kind == FAULT_CAPACITY);
}

/* Not `capacity`, which tells a client that nothing was done. */
static int charge_answer(struct call *call, size_t size, struct fault *fault)
{
	if (size <= BUDGET_SMALL_SIZE || charge_try(&call->memory, size))
		return 0;
	return fault_set(fault, FAULT_TOO_LARGE,
			 "The call has run, but the manager has no memory to spare for its answer "
			 "of %zu bytes; read the answers that wait, or ask for less.",
			 size);
}

static void encode_outgoing(void *context)
{
	struct outgoing *out = context;
	const struct method *method = out->call->method;
	const struct param *data = param_find(method->results, "data");

	if (method->finish)
		out->error =
			method->finish(out->call, out->result, out->data, out->size, &out->fault);
	if (out->error == 0 && !out->call->on_done)
		out->error = reply_encode_result(&out->message, &out->call->request, out->result,
						 data && (data->required || out->size > 0),
						 out->data, out->size, &out->fault);
}

static void send_outgoing(void *context)
{
	AUTO_FREE struct outgoing *out = context;
	struct call *call = out->call;

	if (out->error < 0 || charge_answer(call, out->message.size, &out->fault) < 0) {
		call_fail(call, &out->fault);
	} else if (call->on_done) {
		call->on_done(call->context, out->result, out->data, out->size, NULL);
		call_free(call);
	} else {
		call_end(call, &out->message, false);
	}
	json_decref(out->result);
	buffer_finish(&out->data_copy);
	buffer_finish(&out->message);
}

void call_reply_data(struct call *call, json_t *result, const uint8_t *data, size_t size)
{
	struct outgoing *out = must_alloc(sizeof(*out));
	bool only_copied = (call->request.binary || call->on_done) && !call->method->finish;

	activity_end(call, result, NULL);
	out->call = call;
	out->result = result ?: json_object();
	out->data = data;
	out->size = size;

	out->error = charge_answer(call, size, &out->fault);
	if (out->error < 0) {
		send_outgoing(out);
		return;
	}
	if ((call->has_large_result || (size >= OFFLOAD_SIZE_MIN && !only_copied)) &&
	    buffer_append(&out->data_copy, data, size) == 0) {
		out->data = out->data_copy.data ?: (const uint8_t *)"";
		offload(encode_outgoing, send_outgoing, out);
		return;
	}
	encode_outgoing(out);
	send_outgoing(out);
}

void call_reply(struct call *call, json_t *result)
{
	call_reply_data(call, result, (const uint8_t *)"", 0);
}

static int check_role(const struct call *call, struct fault *fault)
{
	const struct grant *grant = &call->client->grant;

	if (check_credential(call, fault) < 0)
		return -EINVAL;
	if (!(grant->role & (call->method->ticket_roles | ROLE_TOKEN)))
		return fault_set(fault, FAULT_FORBIDDEN,
				 "A ticket with the role \"%s\" may not call %s.",
				 access_role_name(grant->role), call->method->name);
	return 0;
}

/* From a person, all that a `view` ticket could ask is watching too. */
static bool is_watching(const struct call *call)
{
	bool from_person = !(call->client->grant.role & (ROLE_TOKEN | ROLE_AGENT));

	return call->method->only_watches ||
	       (from_person && call->method->ticket_roles & ROLE_VIEW);
}

/* The parameter, the route and the ticket may each name the session, and have to agree. */
static int find_session(struct call *call, struct fault *fault)
{
	const struct client *client = call->client;
	const char *own =
		client->grant.role & (ROLE_TOKEN | ROLE_PASS) ? NULL : client->grant.session;
	const json_t *given = json_object_get(call->request.params, "session");
	const char *id = json_string_value(given) ?: client->session_id ?: own;

	if (!id || (given && !json_is_null(given) && !json_is_string(given)) ||
	    strlen(id) < json_string_length(given))
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"%s needs \"session\": the id that session.create gave, as a string.",
			call->method->name);
	if (own && !text_equal(id, own))
		return fault_set(fault, FAULT_FORBIDDEN, "The ticket is for another session.");
	if (client->session_id && !text_equal(id, client->session_id))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"session\" differs from the session in this connection's URL.");

	struct session *session = registry_find(id, fault);
	if (!session)
		return -ENOENT;
	call->session = session_hold(session);
	call->gives_input = method_gives_input(call->method);
	call->uses_session = !is_watching(call);
	if (call->uses_session)
		use_begin(session);
	control_admit(call);
	json_object_del(call->request.params, "session");
	return 0;
}

static int check_data(const struct call *call, struct fault *fault)
{
	const struct param *data = param_find(call->method->params, "data");

	if (!data && call->request.has_data)
		return fault_set(fault, FAULT_INVALID_PARAMS, "%s takes no \"data\".",
				 call->method->name);
	if (data && data->required && !call->request.has_data && !call->request.binary)
		return fault_set(fault, FAULT_INVALID_PARAMS, "\"data\" is required: %s",
				 data->doc);
	return 0;
}

static int check_params(struct call *call, struct fault *fault)
{
	const struct method *method = call->method;

	if (param_check(method->params, call->request.params, &call->params, fault) < 0 ||
	    check_data(call, fault) < 0)
		return -EINVAL;
	return method->prepare ? method->prepare(call, fault) : 0;
}

static int await_turn(struct call *call, struct fault *fault)
{
	const struct method *method = call->method;

	if ((method->is_input || method->follows_holder) && control_is_callers(call))
		return turn_join(&call->session->holder_turns, call, fault);
	return method->is_input ? turn_join(&call->session->turns, call, fault) : 1;
}

/* Returns 1 if the call may run now, and 0 if it waits for its turn. */
static int admit(struct call *call, struct fault *fault)
{
	if (call->client->call_count > CLIENT_CALLS_MAX)
		return fault_set(fault, FAULT_CAPACITY,
				 "This connection has %d requests in flight; wait for an answer.",
				 CLIENT_CALLS_MAX);
	if (!charge_try(&call->memory, CALL_WEIGHT + call->request.weight))
		return budget_refuse_memory(fault);

	const struct method *method = call->method = method_find(call->request.method, fault);
	if (!method || check_role(call, fault) < 0 ||
	    (method->scope >= SCOPE_ANY_SESSION && find_session(call, fault) < 0) ||
	    (method->scope >= SCOPE_SESSION && session_check_alive(call->session, fault) < 0) ||
	    (method->scope >= SCOPE_SCREEN && session_check_screen(call->session, fault) < 0) ||
	    (method->scope >= SCOPE_SESSION && !method->while_paused &&
	     session_check_awake(call->session, fault) < 0) ||
	    (call->session && control_check(call, fault) < 0) || check_params(call, fault) < 0)
		return -EINVAL;
	return await_turn(call, fault);
}

void call_start(struct client *client, struct request *request, const struct fault *fault)
{
	struct call *call = must_alloc(sizeof(*call));
	struct fault refusal;

	call->client = client_hold(client);
	call->request = *request;
	call->started_ns = uv_hrtime();
	charge_init(&call->memory, &client->grant, BUDGET_BYTES);
	client->call_count++;

	int r = fault ? -EINVAL : admit(call, &refusal);
	if (r < 0)
		call_fail(call, fault ?: &refusal);
	else if (r > 0)
		call_dispatch(call);
}

static struct call *inner_new(const struct call *outer, const struct method *method, json_t *params)
{
	struct call *call = must_alloc(sizeof(*call));

	call->client = client_hold(outer->client);
	call->session = session_hold(outer->session);
	call->method = method;
	call->gives_input = method_gives_input(method);
	call->take_count = outer->take_count;
	call->request.params = json_incref(params);
	charge_init(&call->memory, &call->client->grant, BUDGET_BYTES);
	return call;
}

int call_check_inner(const struct call *outer, const struct method *method, json_t *params,
		     json_t **ret, struct fault *fault)
{
	struct call *call = inner_new(outer, method, params);

	int r = check_role(call, fault) ?: check_params(call, fault);
	if (r == 0)
		*ret = json_incref(call->params);
	call_free(call);
	return r;
}

void call_run_inner(const struct call *outer, const struct method *method, json_t *params,
		    call_done_fn *on_done, void *context)
{
	struct call *call = inner_new(outer, method, params);
	struct fault fault;

	call->on_done = on_done;
	call->context = context;
	if (check_params(call, &fault) < 0)
		call_fail(call, &fault);
	else
		call_dispatch(call);
}
