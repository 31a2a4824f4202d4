#include "clients/cli/client.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "clients/cli/connection.h"
#include "clients/cli/id.h"
#include "common/field.h"
#include "common/frame.h"
#include "common/loop.h"
#include "common/node.h"
#include "common/own.h"
#include "common/text.h"

struct client_pending {
	LIST_ENTRY(client_pending) link;
	json_int_t id;
	client_answer_fn *on_answer;
	void *context;
};

/* What a blocking call waits for. */
struct wait {
	struct client *client;
	const char *method;   /* Of a notification. */
	const bool *gives_up; /* Optional. */
	bool done;
	int result;
	struct client_answer answer;
	struct fault *fault;
};

int client_init(struct client *client, const char *state_dir, struct fault *fault)
{
	*client = (struct client){ 0 };

	int r = endpoint_find(state_dir, &client->endpoint, fault);
	if (r < 0)
		return r;
	client->ticket_role = id_from_ticket(client->endpoint.token, client->ticket_session);
	return 0;
}

void client_finish(struct client *client)
{
	connection_free(take_ptr(&client->connection));
	for (struct client_pending *next = LIST_FIRST(&client->pending); next;) {
		AUTO_FREE struct client_pending *pending = next;

		next = LIST_NEXT(pending, link);
	}
	LIST_INIT(&client->pending);
}

void client_answer_finish(struct client_answer *answer)
{
	json_decref(take_ptr(&answer->result));
	buffer_finish(&answer->data);
}

static int encode_request(const struct client_request *request, json_int_t id, struct buffer *out,
			  struct fault *fault)
{
	AUTO_JSON json_t *json =
		json_pack("{ss sI ss so}", "jsonrpc", "2.0", "id", id, "method", request->method,
			  "params", request->params ? request->params : json_object());

	int r = request->as_text ? frame_append_json(out, json) : frame_append_head(out, json);
	if (r == 0)
		r = buffer_append(out, request->data, request->size);
	if (r < 0)
		return fault_errno(fault, r, "Cannot build the request");
	if (out->size > MESSAGE_MAX)
		return fault_set(fault, FAULT_TOO_LARGE,
				 "The request is larger than the %zu MiB that a message may be.",
				 MESSAGE_MAX / MIB);
	return 0;
}

/* Parses a message, and leaves only its tail in bytes. The caller owns *ret. */
static int decode_message(struct buffer *bytes, bool binary, json_t **ret, struct fault *fault)
{
	struct frame frame = { .json = bytes->data, .json_size = bytes->size };

	if (binary && frame_split(bytes->data, bytes->size, &frame) < 0)
		return fault_set(fault, FAULT_INTERNAL, "The manager's answer is cut short.");

	int r = frame_parse_json(frame.json, frame.json_size, ret, fault);
	if (r < 0)
		return r;
	buffer_consume(bytes, bytes->size - frame.tail_size);
	return 0;
}

static void settle(struct client_pending *pending, struct client_answer *answer,
		   const struct fault *fault)
{
	client_answer_fn *on_answer = pending->on_answer;
	void *context = pending->context;

	LIST_REMOVE(pending, link);
	free(pending);
	if (on_answer)
		on_answer(context, answer, fault);
}

/* Calls that the callbacks make meanwhile go to a new connection, and are not among the lost. */
static void lose_connection(struct client *client, const struct fault *fault)
{
	json_int_t last_lost = client->last_id;

	connection_free(take_ptr(&client->connection));
	for (;;) {
		struct client_pending *pending;

		LIST_FOREACH(pending, &client->pending, link)
			if (pending->id <= last_lost)
				break;
		if (!pending)
			break;
		settle(pending, NULL, fault);
	}
	if (client->listener)
		client->listener->on_closed(client->listener_context, fault);
}

static void on_answer_message(struct client *client, const json_t *message, struct buffer *data)
{
	const json_t *error = json_object_get(message, "error");
	const char *complaint = field_text(error, "message");
	const char *kind = field_text(json_object_get(error, "data"), "kind");
	struct client_pending *pending;
	struct fault fault;

	LIST_FOREACH(pending, &client->pending, link)
		if (pending->id == field_integer(message, "id"))
			break;
	if (pending && !complaint && field_exists(message, "result")) {
		AUTO_ANSWER struct client_answer answer = {
			.result = json_incref(json_object_get(message, "result")),
			.data = buffer_take(data),
		};

		settle(pending, &answer, NULL);
		return;
	}

	/* An error has no id if the request could not be read, and then any call may be meant. */
	fault_format(&fault, fault_kind_from_name(kind), "%s",
		     complaint ? complaint
			       : "The manager sent something other than the answer to the call.");
	client->node_is_full =
		fault.kind == FAULT_CAPACITY && field_text(json_object_get(error, "data"), "node");
	if (pending)
		settle(pending, NULL, &fault);
	else
		lose_connection(client, &fault);
}

static void on_message(void *context, struct buffer *bytes, bool binary)
{
	struct client *client = context;
	AUTO_JSON json_t *message = NULL;
	struct fault fault;

	if (decode_message(bytes, binary, &message, &fault) < 0)
		lose_connection(client, &fault);
	else if (!field_text(message, "method"))
		on_answer_message(client, message, bytes);
	else if (client->listener)
		client->listener->on_notification(client->listener_context,
						  field_text(message, "method"),
						  json_object_get(message, "params"), bytes);
}

static void on_drained(void *context)
{
	const struct client *client = context;

	if (client->listener && client->listener->on_drained)
		client->listener->on_drained(client->listener_context);
}

static void on_closed(void *client, const struct connection_end *end)
{
	lose_connection(client, &end->fault);
}

/* A session's calls take its own route, so that a load balancer can find its node. */
static void connect_for(struct client *client, const char *session)
{
	static const struct connection_handler handler = { on_message, on_drained, on_closed };

	if (client->connection && text_equal(session, client->connection_session))
		return;

	AUTO_FREE char *route =
		session[0] ? must_format("/v1/sessions/%s/rpc", session) : must_strdup("/v1/rpc");

	if (client->connection)
		client_finish(client);
	snprintf(client->connection_session, sizeof(client->connection_session), "%s", session);
	client->connection = connection_new(&client->endpoint, route, &handler, client);
	connection_pause(client->connection, client->paused);
}

int client_send(struct client *client, const struct client_request *request,
		client_answer_fn *on_answer, void *context, struct fault *fault)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	int r = encode_request(request, ++client->last_id, &bytes, fault);
	if (r < 0)
		return r;
	client->node_is_full = false;
	connect_for(client, request->session ? request->session : client->ticket_session);
	connection_send(client->connection, &bytes, !request->as_text);

	struct client_pending *pending = must_alloc(sizeof(*pending));
	pending->id = client->last_id;
	pending->on_answer = on_answer;
	pending->context = context;
	LIST_INSERT_HEAD(&client->pending, pending, link);
	return 0;
}

void client_listen(struct client *client, const struct client_listener *listener, void *context)
{
	client->listener = listener;
	client->listener_context = context;
}

void client_pause(struct client *client, bool paused)
{
	client->paused = paused;
	if (client->connection)
		connection_pause(client->connection, paused);
}

/* The loop finishes its round before it stops, so what follows the answer is held back. */
static void end_wait(void *context, struct client_answer *answer, const struct fault *fault)
{
	struct wait *wait = context;

	if (answer) {
		wait->answer.result = take_ptr(&answer->result);
		wait->answer.data = buffer_take(&answer->data);
	} else {
		*wait->fault = *fault;
		wait->result = -EINVAL;
	}
	wait->done = true;
	client_pause(wait->client, true);
	loop_stop();
}

static int run_wait(struct wait *wait)
{
	client_pause(wait->client, false);
	while (!wait->done && !(wait->gives_up && *wait->gives_up))
		loop_run();
	client_pause(wait->client, false);
	return wait->done ? wait->result : -ECANCELED;
}

int client_call_until(struct client *client, const struct client_request *request,
		      const bool *gives_up, struct client_answer *ret, struct fault *fault)
{
	struct wait wait = { .client = client, .gives_up = gives_up, .fault = fault };

	int r = client_send(client, request, end_wait, &wait, fault) ?: run_wait(&wait);
	if (r == -ECANCELED)
		client_finish(client);
	if (r == 0 && ret)
		*ret = wait.answer;
	else
		client_answer_finish(&wait.answer);
	return r;
}

int client_call(struct client *client, const struct client_request *request,
		struct client_answer *ret, struct fault *fault)
{
	return client_call_until(client, request, NULL, ret, fault);
}

static void on_awaited(void *context, const char *method, json_t *params, struct buffer *data)
{
	struct wait *wait = context;

	(void)data;
	if (text_equal(method, wait->method))
		end_wait(wait, &(struct client_answer){ .result = json_incref(params) }, NULL);
}

static void on_closed_awaiting(void *wait, const struct fault *fault)
{
	end_wait(wait, NULL, fault);
}

int client_await_notification(struct client *client, const char *method, json_t **ret_params,
			      struct fault *fault)
{
	static const struct client_listener listener = {
		.on_notification = on_awaited,
		.on_closed = on_closed_awaiting,
	};
	struct wait wait = { .client = client, .method = method, .fault = fault };

	if (!client->connection)
		return fault_set(fault, FAULT_INTERNAL, "The manager closed the connection.");

	client_listen(client, &listener, &wait);
	int r = run_wait(&wait);
	client_listen(client, NULL, NULL);
	if (r == 0)
		*ret_params = wait.answer.result;
	return r;
}

bool client_turn_elsewhere(struct client *client, size_t attempt)
{
	/* In all they outlast the time that a load balancer takes to see that a node is not ready.
	 */
	static const unsigned int pauses_ms[] = { 0, 0, 50, 100, 200, 400, 800, 800 };

	if (!client->node_is_full || attempt >= ARRAY_SIZE(pauses_ms) ||
	    strstr(client->endpoint.url.prefix, NODE_PATH_PREFIX))
		return false;
	client_finish(client);
	usleep(pauses_ms[attempt] * 1000);
	return true;
}
