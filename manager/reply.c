#include "manager/reply.h"

#include <string.h>

#include "common/base64.h"
#include "common/frame.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/fleet.h"

#define PARSE_ERROR_CODE (-32700)

int reply_begin(struct buffer *out)
{
	static const uint8_t headroom[REPLY_HEADROOM];

	return buffer_append(out, headroom, sizeof(headroom));
}

static int encode_envelope(struct buffer *out, const json_t *envelope, bool binary)
{
	if (!envelope || reply_begin(out) < 0)
		return -ENOMEM;
	return binary ? frame_append_head(out, envelope) : frame_append_json(out, envelope);
}

static int encode(struct buffer *out, const struct request *request, const char *member,
		  json_t *value)
{
	AUTO_JSON json_t *envelope =
		json_pack("{ss sO? sO}", "jsonrpc", "2.0", "id", request->id, member, value);

	return encode_envelope(out, envelope, request->binary);
}

/* Reopens the object that the text ends with, since jansson would be twenty times slower. */
static int splice_base64(struct buffer *out, bool has_members, const uint8_t *data, size_t size)
{
	out->size -= strlen("}}");
	if (buffer_append_text(out, has_members ? ",\"data\":\"" : "\"data\":\"") < 0 ||
	    base64_encode(out, data, size) < 0)
		return -ENOMEM;
	return buffer_append_text(out, "\"}}");
}

int reply_encode_result(struct buffer *out, const struct request *request, json_t *result,
			bool has_data, const uint8_t *data, size_t size, struct fault *fault)
{
	int r = encode(out, request, "result", result);

	if (r == 0 && has_data)
		r = request->binary ? buffer_append(out, data, size)
				    : splice_base64(out, json_object_size(result) > 0, data, size);
	if (r < 0)
		return fault_errno(fault, r, "Cannot write the answer");
	if (out->size - REPLY_HEADROOM > MESSAGE_MAX)
		return fault_set(
			fault, FAULT_TOO_LARGE,
			"The answer would be larger than the limit of %zu MiB; ask for less.",
			MESSAGE_MAX / MIB);
	return 0;
}

int reply_encode_notification(struct buffer *out, const struct notification *notification)
{
	json_t *params = notification->params;
	AUTO_JSON json_t *envelope = json_pack("{ss ss sO}", "jsonrpc", "2.0", "method",
					       notification->method, "params", params);

	int r = encode_envelope(out, envelope, notification->binary);
	if (r < 0 || !notification->data)
		return r;
	if (notification->binary)
		return buffer_append(out, notification->data, notification->size);
	return splice_base64(out, json_object_size(params) > 0, notification->data,
			     notification->size);
}

int reply_encode_error(struct buffer *out, const struct request *request, const struct fault *fault,
		       const char *reason)
{
	int code = request->not_json ? PARSE_ERROR_CODE : fault_kind_code(fault->kind);
	AUTO_JSON json_t *error = json_pack("{si so s{ss ss* ss*}}", "code", code, "message",
					    text_to_json(fault->message, strlen(fault->message)),
					    "data", "kind", fault_kind_name(fault->kind), "reason",
					    reason, "node", fleet_given_name());

	return encode(out, request, "error", error);
}
