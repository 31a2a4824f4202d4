#include "manager/request.h"

#include <string.h>

#include "common/base64.h"
#include "common/field.h"
#include "common/frame.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"

#define ID_TEXT_MAX 256
#define SALVAGE_SIZE 1024

/* What jansson allocates, rounded up. An empty object has a hash table already. */
#define VALUE_WEIGHT 128
#define OBJECT_WEIGHT 256

static bool is_valid_id(const json_t *id)
{
	return json_is_number(id) || json_is_null(id) ||
	       (json_is_string(id) && json_string_length(id) <= ID_TEXT_MAX);
}

/*
 * A client waits for the id that it sent, even if its parameters could not be read. Most put the
 * id before them, and then what comes before them is a whole object but for its end.
 */
static json_t *salvage_id(const struct buffer *message, bool binary)
{
	size_t skip = binary ? FRAME_LENGTH_SIZE : 0;

	if (message->size <= skip)
		return json_null();

	const char *start = (const char *)message->data + skip;
	size_t size = message->size - skip < SALVAGE_SIZE ? message->size - skip : SALVAGE_SIZE;
	const char *params = memmem(start, size, "\"params\"", strlen("\"params\""));
	if (!params)
		return json_null();

	AUTO_FREE char *text = must_format("%.*s\"\":0}", (int)(params - start), start);
	AUTO_JSON json_t *head = json_loads(text, 0, NULL);
	json_t *id = json_object_get(head, "id");
	return is_valid_id(id) ? json_incref(id) : json_null();
}

void request_salvage_id(struct request *request, const struct buffer *start)
{
	request->id = salvage_id(start, request->binary);
}

size_t request_json_size(const struct buffer *message, bool binary)
{
	struct frame frame;

	if (!binary)
		return message->size;
	return frame_split(message->data, message->size, &frame) < 0 ? 0 : frame.json_size;
}

static int check_envelope(json_t *envelope, struct fault *fault)
{
	const json_t *method = json_object_get(envelope, "method");
	const json_t *params = json_object_get(envelope, "params");
	const json_t *id = json_object_get(envelope, "id");

	if (!json_is_object(envelope))
		return fault_set(fault, FAULT_INVALID_REQUEST,
				 "A request is one object; send a batch as separate messages.");
	if (id && !is_valid_id(id))
		return fault_set(fault, FAULT_INVALID_REQUEST,
				 "\"id\" must be a number, or a string of up to %d bytes.",
				 ID_TEXT_MAX);
	if (!text_equal(field_text(envelope, "jsonrpc"), "2.0"))
		return fault_set(fault, FAULT_INVALID_REQUEST,
				 "The request needs the member \"jsonrpc\": \"2.0\".");
	if (!json_is_string(method) ||
	    strlen(json_string_value(method)) != json_string_length(method))
		return fault_set(fault, FAULT_INVALID_REQUEST,
				 "The request needs \"method\", a string with no NUL.");
	if (params && !json_is_object(params) && !json_is_null(params) &&
	    !(json_is_array(params) && json_array_size(params) == 0))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"params\" must be an object: parameters go by name.");
	return 0;
}

static int decode_data_member(struct request *request, struct fault *fault)
{
	const json_t *data = json_object_get(request->params, "data");

	if (json_is_null(data))
		json_object_del(request->params, "data");
	if (!field_exists(request->params, "data"))
		return 0;
	if (request->has_data)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"data\" came both in the JSON and as the frame's tail.");

	int r = json_is_string(data) ? base64_decode(&request->data, json_string_value(data),
						     json_string_length(data))
				     : -EINVAL;
	if (r == -ENOMEM)
		return fault_errno(fault, r, "Cannot decode \"data\"");
	if (r < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"data\" must be a string in base64.");
	json_object_del(request->params, "data");
	request->has_data = true;
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_DEPTH_MAX. */
static size_t weigh(json_t *value)
{
	size_t weight = json_is_object(value) ? OBJECT_WEIGHT : VALUE_WEIGHT;
	const char *name;
	json_t *inner;
	size_t i;

	json_array_foreach(value, i, inner)
		weight += weigh(inner);
	json_object_foreach(value, name, inner)
		weight += strlen(name) + weigh(inner);
	return weight + json_string_length(value);
}

int request_decode(struct request *request, struct buffer *message, struct fault *fault)
{
	struct frame frame = { .json = message->data, .json_size = message->size };
	AUTO_JSON json_t *envelope = NULL;

	if (request->binary && frame_split(message->data, message->size, &frame) < 0) {
		request->id = json_null();
		return fault_set(
			fault, FAULT_INVALID_REQUEST,
			"A binary frame is a 4-byte big-endian length, that much JSON, and "
			"then data; this one is shorter than its length says.");
	}
	if (frame_parse_json(frame.json, frame.json_size, &envelope, fault) < 0) {
		request->not_json = fault->kind == FAULT_INVALID_REQUEST;
		request->id = salvage_id(message, request->binary);
		return -EINVAL;
	}

	json_t *id = json_object_get(envelope, "id");
	if (check_envelope(envelope, fault) < 0) {
		request->id = is_valid_id(id) ? json_incref(id) : json_null();
		return -EINVAL;
	}

	json_t *params = json_object_get(envelope, "params");
	request->id = json_incref(id);
	request->method = must_strdup(field_text(envelope, "method"));
	request->params = json_is_object(params) ? json_incref(params) : json_object();
	request->weight = weigh(request->params) + frame.tail_size;
	if (frame.tail_size > 0) {
		buffer_consume(message, message->size - frame.tail_size);
		request->data = buffer_take(message);
		request->has_data = true;
	}
	return decode_data_member(request, fault);
}

void request_finish(struct request *request)
{
	json_decref(take_ptr(&request->id));
	json_decref(take_ptr(&request->params));
	free(take_ptr(&request->method));
	buffer_finish(&request->data);
}
