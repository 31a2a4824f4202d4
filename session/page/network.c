#include "session/page/network.h"

#include <ctype.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/excerpt.h"

#define URL_MAX 2048

/* Past the first the oldest request is forgotten. */
#define REQUESTS_MAX 4096
#define PENDING_LISTED_MAX 50

/* A request is {fields, started, loader}, where fields are those that its entry will have. */
static void remember(json_t *requests, const char *id, const json_t *params)
{
	const json_t *request = json_object_get(params, "request");
	AUTO_FREE char *type = must_format("%.32s", field_text(params, "type") ?: "other");

	for (char *c = type; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	if (json_object_size(requests) == REQUESTS_MAX)
		json_object_del(requests, json_object_iter_key(json_object_iter(requests)));
	json_object_set_new(requests, id,
			    json_pack("{s{so so ss} sf ss*}", "fields", "method",
				      excerpt_of(request, "method", EXCERPT_WORD_MAX), "url",
				      excerpt_of(request, "url", URL_MAX), "type", type, "started",
				      field_number(params, "timestamp"), "loader",
				      field_text(params, "loaderId")));
}

/* Takes outcome. */
static json_t *settle(json_t *requests, const char *id, const json_t *params, json_t *outcome)
{
	const json_t *request = json_object_get(requests, id);
	json_t *fields = json_incref(json_object_get(request, "fields"));
	double seconds = field_number(params, "timestamp") - field_number(request, "started");

	if (!fields) {
		json_decref(outcome);
		return NULL;
	}
	json_object_update_new(fields, outcome);
	json_object_set_new(fields, "duration_ms",
			    json_integer(seconds > 0 ? (json_int_t)(seconds * 1000 + 0.5) : 0));
	json_object_del(requests, id);
	return fields;
}

static json_t *outcome_of(const json_t *response)
{
	return json_pack("{sI so}", "status", field_integer(response, "status"), "mime_type",
			 excerpt_of(response, "mimeType", EXCERPT_WORD_MAX));
}

/* Nothing more is heard of what an earlier page asked for. */
static void forget_old_page(json_t *requests, const json_t *frame)
{
	const char *id;
	json_t *request;
	void *next;

	if (field_exists(frame, "parentId"))
		return;
	json_object_foreach_safe(requests, next, id, request)
		if (!text_equal(field_text(request, "loader"), field_text(frame, "loaderId")))
			json_object_del(requests, id);
}

json_t *network_digest(json_t *requests, const char *method, const json_t *params)
{
	const char *id = field_text(params, "requestId");
	const json_t *redirect = json_object_get(params, "redirectResponse");
	json_t *fields = NULL;

	if (text_equal(method, "Page.frameNavigated")) {
		forget_old_page(requests, json_object_get(params, "frame"));
	} else if (text_equal(method, "Network.requestWillBeSent")) {
		fields = redirect ? settle(requests, id, params, outcome_of(redirect)) : NULL;
		remember(requests, id, params);
	} else if (text_equal(method, "Network.responseReceived")) {
		fields = settle(requests, id, params,
				outcome_of(json_object_get(params, "response")));
	} else if (text_equal(method, "Network.loadingFailed")) {
		const char *cause =
			field_exists(params, "blockedReason") ? "blockedReason" : "errorText";

		fields = settle(requests, id, params,
				json_pack("{sn so}", "status", "error",
					  excerpt_of(params, cause, EXCERPT_WORD_MAX)));
	}
	return fields;
}

json_t *network_list_pending(json_t *requests)
{
	json_t *list = json_array();
	const char *id;
	json_t *request;

	json_object_foreach(requests, id, request)
		if (json_array_size(list) < PENDING_LISTED_MAX)
			json_array_append(list, json_object_get(request, "fields"));
	return list;
}
