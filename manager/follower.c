#include "manager/follower.h"

#include <signal.h>
#include <string.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/forward.h"

/* Well above what the guest sends at once. It is encoded on the loop. */
#define PIECE_MAX (256 * KIB)

/* When too many calls are waiting for the guest. */
#define RETRY_MS 100

struct follower {
	LIST_ENTRY(follower) link;
	struct session *session; /* Held. */
	struct client *client;	 /* NULL once it has left, and only an answer is awaited. */
	struct client_stream stream;
	bool binary;

	json_int_t process; /* 0 until it has started. */
	json_int_t reader;  /* What the guest knows this follower by. */
	struct call *call;  /* The one that asked for it, until that is answered. */
	bool waiting;	    /* For the guest. */
	struct timer *retry;
};

static LIST_HEAD(, follower) followers;

static const struct param output_results[] = {
	{ "stream", PARAM_TEXT, .required = true, .choices = PARAM_CHOICES("stdout", "stderr") },
	{ 0 },
};

static const struct param exit_results[] = {
	{ "exit_code", PARAM_INTEGER, .required = true, .max = 255 },
	{ "timed_out", PARAM_BOOLEAN, .required = true },
	{ 0 },
};

/* May be repeated, until it has freed the follower, which it does unless that is waiting. */
static void leave(void *context)
{
	struct follower *follower = context;
	struct fault ignored;

	if (follower->client) {
		const struct peer_request request = {
			.method = "reader.close",
			.params = json_pack("{sI}", "reader", follower->reader),
		};

		(void)session_ask(follower->session, WORKER_GUEST, &request, &ignored);
		client_remove_stream(&follower->stream);
		LIST_REMOVE(follower, link);
		timer_free(follower->retry);
		follower->client = NULL;
		use_end(follower->session);
	}
	if (follower->waiting)
		return;
	session_release(follower->session);
	free(follower);
}

/* Takes fields. */
static void notify(const struct follower *follower, const char *method, json_t *fields,
		   const uint8_t *data, size_t size)
{
	AUTO_JSON json_t *params = json_pack("{ss sI}", "session", follower->session->id, "process",
					     follower->process);

	json_object_update_new(params, fields);
	client_notify(follower->client,
		      &(struct notification){ method, params, follower->binary, data, size });
}

/* Whoever waits for exec.exit must get one, also when the session takes the process with it. */
static void on_lost(void *context, const struct fault *fault)
{
	struct follower *follower = context;

	if (follower->client)
		notify(follower, "exec.exit",
		       json_pack("{si sb s{ss so}}", "exit_code", 128 + SIGKILL, "timed_out", false,
				 "error", "kind", fault_kind_name(fault->kind), "message",
				 text_to_json(fault->message, strlen(fault->message))),
		       NULL, 0);
	follower->waiting = false;
	leave(follower);
}

static void lose(struct follower *follower, const struct fault *fault)
{
	follower->waiting = true;
	forward_explain(follower->session, fault, on_lost, follower);
}

static void ask(void *context);

static void pass_on(struct follower *follower, const struct peer_answer *answer)
{
	bool has_ended = field_exists(answer->result, "exit_code");
	struct fault fault;
	json_t *fields;

	if (answer->size > PIECE_MAX || param_check(has_ended ? exit_results : output_results,
						    answer->result, &fields, &fault) < 0) {
		fault_format(&fault, FAULT_INTERNAL, "The session gave malformed output.");
		lose(follower, &fault);
	} else if (has_ended) {
		notify(follower, "exec.exit", fields, NULL, 0);
		leave(follower);
	} else {
		notify(follower, "exec.output", fields, answer->data, answer->size);
		ask(follower);
	}
}

static void on_piece(struct peer_answer *answer, void *context)
{
	struct follower *follower = context;

	follower->waiting = false;
	if (!follower->client)
		leave(follower);
	else if (!answer->fault)
		pass_on(follower, answer);
	else if (answer->fault->kind == FAULT_CAPACITY)
		timer_start(follower->retry, RETRY_MS);
	else
		lose(follower, answer->fault);
}

static void ask(void *context)
{
	struct follower *follower = context;
	struct fault fault;

	if (follower->waiting || client_is_behind(follower->client))
		return;

	const struct peer_request request = {
		.method = "reader.take",
		.params = json_pack("{sI}", "reader", follower->reader),
		.on_answer = on_piece,
		.context = follower,
	};
	follower->waiting = true;
	if (session_ask(follower->session, WORKER_GUEST, &request, &fault) < 0)
		lose(follower, &fault);
}

static void on_opened(struct peer_answer *answer, void *context)
{
	struct follower *follower = context;
	struct call *call = take_ptr(&follower->call);
	struct fault fault;
	json_t *result;

	int r = forward_check(call, answer, &result, &fault);
	if (r < 0) {
		forward_fail(call, &fault);
	} else {
		follower->process = field_integer(result, "process");
		call_reply(call, result);
	}

	follower->waiting = false;
	if (r < 0 || !follower->client)
		leave(follower);
	else
		ask(follower);
}

static void leave_if_following(const struct call *call)
{
	json_int_t process = field_integer(call->params, "process");
	struct follower *follower;

	LIST_FOREACH(follower, &followers, link)
		if (follower->client == call->client && follower->session == call->session &&
		    follower->process == process && process != 0)
			break;
	if (follower)
		leave(follower);
}

static struct follower *follower_new(struct call *call)
{
	static json_int_t last_reader;
	struct follower *follower = must_alloc(sizeof(*follower));

	*follower = (struct follower){
		.session = session_hold(call->session),
		.client = call->client,
		.stream = { .on_drained = ask, .on_close = leave, .context = follower },
		.binary = call->request.binary,
		.process = field_integer(call->params, "process"),
		.reader = ++last_reader,
		.call = call,
		.waiting = true,
		.retry = timer_new(ask, follower),
	};
	LIST_INSERT_HEAD(&followers, follower, link);
	use_begin(follower->session);
	client_add_stream(call->client, &follower->stream);
	return follower;
}

void follower_start(struct call *call)
{
	const struct client_transport *transport = call->client->transport;
	struct fault fault;

	if (!transport || !transport->unread_size) {
		forward_call(call);
		return;
	}

	/* A client follows a process once, however often it attaches. */
	leave_if_following(call);

	struct follower *follower = follower_new(call);
	const struct peer_request request = {
		.method = call->method->name,
		.params = json_incref(call->params),
		.data = call->request.data.data,
		.size = call->request.data.size,
		.on_answer = on_opened,
		.context = follower,
		.timeout_ms = WORKER_TIMEOUT_MS,
	};
	json_object_set_new(call->params, "reader", json_integer(follower->reader));
	if (session_ask(call->session, WORKER_GUEST, &request, &fault) < 0)
		on_opened(&(struct peer_answer){ .fault = &fault }, follower);
}

void follower_detach(struct call *call)
{
	leave_if_following(call);
	call_reply(call, NULL);
}
