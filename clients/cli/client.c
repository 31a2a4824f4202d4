#include "clients/cli/client.h"

#include <stdio.h>

#include "clients/cli/connection.h"
#include "clients/cli/id.h"
#include "common/field.h"
#include "common/frame.h"
#include "common/own.h"
#include "common/text.h"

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
}

void client_answer_finish(struct client_answer *answer)
{
	json_decref(take_ptr(&answer->result));
	buffer_finish(&answer->data);
}

/* A session's calls take its own route, so that a load balancer can find its node. */
static int connect_for(struct client *client, const char *session, struct fault *fault)
{
	if (client->connection && text_equal(session, client->connection_session))
		return 0;

	AUTO_FREE char *route =
		session[0] ? must_format("/v1/sessions/%s/rpc", session) : must_strdup("/v1/rpc");

	connection_free(take_ptr(&client->connection));
	snprintf(client->connection_session, sizeof(client->connection_session), "%s", session);
	return connection_open(&client->endpoint, route, &client->connection, fault);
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

/* Returns 1 with the answer, and 0 if the message was a notification. */
static int receive_answer(struct client *client, struct client_answer *ret, struct fault *fault)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_JSON json_t *message = NULL;
	bool binary;

	int r = connection_receive(client->connection, &bytes, &binary, fault);
	if (r == 0)
		r = decode_message(&bytes, binary, &message, fault);
	if (r < 0 || field_exists(message, "method"))
		return r;

	/* An error has no id if the request could not be read, and only one call is waiting. */
	const json_t *error = json_object_get(message, "error");
	const char *kind = field_text(json_object_get(error, "data"), "kind");
	if (field_text(error, "message"))
		return fault_set(fault, fault_kind_from_name(kind), "%s",
				 field_text(error, "message"));
	if (field_integer(message, "id") != client->last_id || !field_exists(message, "result"))
		return fault_set(fault, FAULT_INTERNAL,
				 "The manager sent something other than the answer to the call.");

	ret->result = json_incref(json_object_get(message, "result"));
	ret->data = buffer_take(&bytes);
	return 1;
}

int client_call(struct client *client, const struct client_request *request,
		struct client_answer *ret, struct fault *fault)
{
	const char *session = request->session ? request->session : client->ticket_session;
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_ANSWER struct client_answer unwanted = { 0 };

	int r = encode_request(request, ++client->last_id, &bytes, fault);
	if (r == 0)
		r = connect_for(client, session, fault);
	if (r == 0)
		r = connection_send(client->connection, &bytes, !request->as_text, fault);
	while (r == 0)
		r = receive_answer(client, ret ? ret : &unwanted, fault);
	return r < 0 ? r : 0;
}

int client_await_notification(struct client *client, const char *method, json_t **ret_params,
			      struct fault *fault)
{
	for (;;) {
		AUTO_BUFFER struct buffer bytes = { 0 };
		AUTO_JSON json_t *message = NULL;
		bool binary;

		int r = connection_receive(client->connection, &bytes, &binary, fault);
		if (r == 0)
			r = decode_message(&bytes, binary, &message, fault);
		if (r < 0)
			return r;
		if (text_equal(field_text(message, "method"), method)) {
			*ret_params = json_incref(json_object_get(message, "params"));
			return 0;
		}
	}
}

int client_list_sessions(struct client *client, json_t **ret, struct fault *fault)
{
	/* A ticket may not list, and reaches one session only. */
	bool is_ticket = client->ticket_role != NULL;
	struct client_request request = { .method = is_ticket ? "session.get" : "session.list" };
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = client_call(client, &request, &answer, fault);
	if (r < 0)
		return r;
	*ret = is_ticket ? json_pack("[O]", answer.result)
			 : json_incref(json_object_get(answer.result, "sessions"));
	return 0;
}

int client_resolve_session(struct client *client, const char *prefix, char ret[SESSION_ID_SIZE],
			   struct fault *fault)
{
	AUTO_JSON json_t *sessions = NULL;

	if (client->ticket_role && prefix && !id_matches(client->ticket_session, prefix))
		return fault_set(fault, FAULT_FORBIDDEN,
				 "The ticket in DESKBOX_TOKEN is for %s, and not for \"%s\".",
				 client->ticket_session, prefix);
	if (client->ticket_role || (prefix && id_is_whole(prefix))) {
		snprintf(ret, SESSION_ID_SIZE, "%s",
			 client->ticket_role ? client->ticket_session : prefix);
		return 0;
	}

	int r = client_list_sessions(client, &sessions, fault);
	return r < 0 ? r : id_choose(sessions, prefix, ret, fault);
}
