#include "manager/http.h"

#include <string.h>

#include "common/frame.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/admission.h"
#include "manager/client.h"
#include "manager/drain.h"
#include "manager/http_cdp.h"
#include "manager/http_files.h"
#include "manager/metrics.h"
#include "manager/registry.h"
#include "manager/reply.h"
#include "manager/server.h"
#include "manager/visit.h"

#define BODY_TIMEOUT_S 120
#define REFUSED_BODY_TIMEOUT_S 10
#define WRITE_TIMEOUT_S 60

#define JSON_TYPE "application/json"

struct http {
	struct lws *wsi;
	struct route route;
	struct visit *visit;
	struct client *client;
	struct http_files *files;
	struct http_cdp *cdp;
	struct timer *body_deadline; /* libwebsockets starts its own again with every byte. */
	bool awaits_continue;
	bool body_is_due; /* The client has begun it, or may begin at any moment. */
	bool body_ended;

	/* Each has REPLY_HEADROOM before what is still to be sent. */
	struct buffer head, body;
	struct charge memory; /* For the answer to a call. */
	bool responding;
};

static const char *status_text(int status)
{
	static const struct {
		int status;
		const char *text;
	} texts[] = {
		{ 200, "OK" },
		{ 204, "No Content" },
		{ 400, "Bad Request" },
		{ 401, "Unauthorized" },
		{ 403, "Forbidden" },
		{ 404, "Not Found" },
		{ 405, "Method Not Allowed" },
		{ 408, "Request Timeout" },
		{ 409, "Conflict" },
		{ 410, "Gone" },
		{ 411, "Length Required" },
		{ 413, "Content Too Large" },
		{ 500, "Internal Server Error" },
		{ 503, "Service Unavailable" },
		{ 507, "Insufficient Storage" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (texts[i].status == status)
			return texts[i].text;
	return "";
}

/* extra is whole header lines. */
static int format_head(struct buffer *out, const struct route *route, int status, const char *type,
		       uint64_t body_size, const char *extra)
{
	int r = reply_begin(out)
			?: buffer_printf(
				   out,
				   "HTTP/1.1 %d %s\r\nConnection: close\r\n"
				   "Cache-Control: no-store\r\nReferrer-Policy: no-referrer\r\n"
				   "X-Content-Type-Options: nosniff\r\n%s",
				   status, status_text(status), extra);

	if (r == 0 && type)
		r = buffer_printf(out, "Content-Type: %s\r\nContent-Length: %ju\r\n", type,
				  (uintmax_t)body_size);
	if (r == 0 && status == 401)
		r = buffer_append_text(out, "WWW-Authenticate: Bearer\r\n");
	if (r == 0 && route->shared_origin)
		r = buffer_printf(out, "Access-Control-Allow-Origin: %s\r\n", route->shared_origin);
	return r ?: buffer_append_text(out, "\r\n");
}

static size_t unsent_size(const struct buffer *message)
{
	return message->size > REPLY_HEADROOM ? message->size - REPLY_HEADROOM : 0;
}

static void begin_response(struct http *http, int status, const char *type, uint64_t size,
			   const char *extra)
{
	if (format_head(&http->head, &http->route, status, type, size, extra) < 0) {
		buffer_finish(&http->head);
		buffer_finish(&http->body);
	}
	http->responding = true;
	lws_callback_on_writable(http->wsi);
	server_close_after(http->wsi, WRITE_TIMEOUT_S);
}

/* Sends http->body, which is empty if there is no type. */
static void respond(struct http *http, int status, const char *type, const char *extra)
{
	begin_response(http, status, type, unsent_size(&http->body), extra);
}

void http_respond_stream(struct http *http, const char *type, uint64_t size, const char *headers)
{
	begin_response(http, 200, type, size, headers);
}

void http_respond_json(struct http *http, json_t *json)
{
	if (reply_begin(&http->body) < 0 || frame_append_json(&http->body, json) < 0)
		buffer_finish(&http->body);
	json_decref(json);
	respond(http, 200, JSON_TYPE, "");
}

static void encode_refusal(struct buffer *body, const struct route *route)
{
	struct fault ignored;
	const struct session *ended = route->fault.kind == FAULT_SESSION_ENDED
					      ? registry_find(route->session_id, &ignored)
					      : NULL;

	if (reply_encode_error(body, &(struct request){ 0 }, &route->fault,
			       ended ? ended->end_reason : NULL) < 0)
		buffer_finish(body);
}

static void respond_with_refusal(struct http *http)
{
	encode_refusal(&http->body, &http->route);
	respond(http, http->route.status, JSON_TYPE, "");
}

static void set_body(struct http *http, const void *data, size_t size)
{
	if (reply_begin(&http->body) < 0 || buffer_append(&http->body, data, size) < 0)
		buffer_finish(&http->body);
}

static void respond_with_text(struct http *http, int status, const char *text)
{
	set_body(http, text, strlen(text));
	respond(http, status, "text/plain", "");
}

static void respond_with_readiness(struct http *http)
{
	if (admission_is_open())
		respond_with_text(http, 200, "ok\n");
	else
		respond_with_text(http, 503, drain_is_on() ? "draining\n" : "full\n");
}

static void respond_with_metrics(struct http *http)
{
	if (reply_begin(&http->body) == 0 && metrics_format(&http->body) == 0) {
		respond(http, 200, METRICS_CONTENT_TYPE, "");
		return;
	}
	buffer_finish(&http->body);
	respond_with_text(http, 500, "out of memory\n");
}

static void respond_with_asset(struct http *http, const struct route_policy *policy)
{
	const struct asset *asset = http->route.asset;
	AUTO_BUFFER struct buffer framers = { 0 };
	const json_t *origin;
	size_t i;

	/* A frame could trick a person into a click that destroys a session. */
	if (!text_equal(asset->name, ASSET_CONSOLE)) {
		buffer_append_text(&framers, "'self'");
		json_array_foreach(policy->allow_origins, i, origin)
			buffer_printf(&framers, " %s", json_string_value(origin));
	}

	/* noVNC shows the cursor and JPEG rectangles by data URLs. */
	AUTO_FREE char *header = must_format(
		"Content-Security-Policy: default-src 'self'; img-src 'self' data:; "
		"base-uri 'none'; "
		"form-action 'none'; frame-ancestors %s\r\n",
		framers.size > 0 && buffer_terminate(&framers) == 0 ? (const char *)framers.data
								    : "'none'");
	set_body(http, asset->content.data, asset->content.size);
	respond(http, 200, asset->content_type, header);
}

static void on_answer(void *context, struct buffer *message, bool binary, bool at_capacity)
{
	struct http *http = context;

	(void)binary;
	if (!message) {
		respond(http, 204, NULL, "");
		return;
	}
	http->body = buffer_take(message);
	charge_set(&http->memory, http->body.size);
	respond(http, at_capacity ? 503 : 200, JSON_TYPE, "");
}

static void on_body_deadline(void *context)
{
	struct http *http = context;

	server_close_after(http->wsi, 0);
}

static void limit_body(struct http *http, int seconds)
{
	if (!http->body_deadline)
		http->body_deadline = timer_new(on_body_deadline, http);
	timer_start(http->body_deadline, (uint64_t)seconds * 1000);
}

/* The response goes at once, so that a client that looks for it can stop sending. */
void http_fail(struct http *http, int status, const struct fault *fault)
{
	http->route.status = status;
	http->route.fault = *fault;
	respond_with_refusal(http);
	if (http->body_is_due)
		limit_body(http, REFUSED_BODY_TIMEOUT_S);
}

static void on_dismissed(void *context, const struct fault *fault)
{
	struct http *http = context;

	client_close(take_ptr(&http->client));
	http_cdp_free(take_ptr(&http->cdp));
	if (http->files)
		http_files_abort(http->files, fault);
	else if (!http->responding)
		http_fail(http, 403, fault);

	/* A short response is as good as sent. */
	if (unsent_size(&http->body) > BUDGET_SMALL_SIZE)
		server_close_after(http->wsi, 0);
}

/* Returns -1 if the request does not say. */
static long long body_size_of(struct lws *wsi)
{
	char text[24];
	long long size;

	if (lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_TRANSFER_ENCODING) > 0 ||
	    lws_hdr_copy(wsi, text, sizeof(text), WSI_TOKEN_HTTP_CONTENT_LENGTH) <= 0 ||
	    text_parse_integer(text, 0, INT64_MAX, &size) < 0)
		return -1;
	return size;
}

void http_ask_for_body(struct http *http)
{
	static const char line[] = "HTTP/1.1 100 Continue\r\n\r\n";
	uint8_t message[REPLY_HEADROOM + sizeof(line)];

	if (!http->awaits_continue)
		return;
	http->awaits_continue = false;
	http->body_is_due = true;
	memcpy(message + REPLY_HEADROOM, line, sizeof(line));
	lws_write(http->wsi, message + REPLY_HEADROOM, strlen(line), LWS_WRITE_HTTP_HEADERS);
}

/* The body of a refused request is read too: closing on unread bytes would lose the response. */
static void start_post(struct http *http, bool measured)
{
	static const struct client_transport transport = { .send = on_answer };

	if (http->route.kind == ROUTE_REFUSED && (http->awaits_continue || !measured)) {
		respond_with_refusal(http);
		return;
	}

	if (http->route.kind == ROUTE_RPC)
		http->client = client_new(&http->route, &transport, http);
	http_ask_for_body(http);
	limit_body(http, http->client ? BODY_TIMEOUT_S : REFUSED_BODY_TIMEOUT_S);
}

struct http *http_new(struct lws *wsi, const struct route_policy *policy, const struct route *route,
		      enum route_verb verb)
{
	struct http *http = must_alloc(sizeof(*http));
	long long body_size = body_size_of(wsi);
	bool needs_body = verb == VERB_POST || verb == VERB_PUT;

	http->wsi = wsi;
	http->route = *route;
	http->awaits_continue =
		body_size > 0 && lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_EXPECT) > 0;
	http->body_is_due = body_size > 0 && !http->awaits_continue;
	route = &http->route;

	if (route->kind != ROUTE_REFUSED && needs_body && body_size < 0)
		(void)route_refuse(&http->route, 411, FAULT_INVALID_REQUEST,
				   "Send the request with a Content-Length, not in chunks.");

	if (route->kind == ROUTE_REFUSED)
		metrics_count_refusal(route->status);
	if (route_is_granted(route)) {
		http->visit = visit_new(&route->grant, on_dismissed, http);
		charge_init(&http->memory, &route->grant, BUDGET_BYTES);
	}

	if (route->kind == ROUTE_FILES) {
		http->files = http_files_new(http, wsi, route, verb, (uint64_t)body_size);
	} else if (verb == VERB_POST || (route->kind == ROUTE_REFUSED && body_size > 0)) {
		start_post(http, body_size >= 0);
	} else if (route->kind == ROUTE_CDP_VERSION) {
		http->cdp = http_cdp_new(http, route);
	} else if (route->kind == ROUTE_ASSET) {
		respond_with_asset(http, policy);
	} else if (route->kind == ROUTE_HEALTH) {
		respond_with_text(http, 200, "ok\n");
	} else if (route->kind == ROUTE_READINESS) {
		respond_with_readiness(http);
	} else if (route->kind == ROUTE_METRICS) {
		respond_with_metrics(http);
	} else if (route->kind == ROUTE_PREFLIGHT) {
		respond(http, 204, NULL,
			"Access-Control-Allow-Headers: Authorization, Content-Type\r\n"
			"Access-Control-Allow-Methods: GET, POST, PUT\r\n");
	} else {
		respond_with_refusal(http);
	}

	if (verb == VERB_HEAD)
		buffer_finish(&http->body);
	return http;
}

void http_free(struct http *http)
{
	if (!http)
		return;
	client_close(http->client);
	http_files_free(http->files);
	http_cdp_free(http->cdp);
	visit_free(http->visit);
	charge_finish(&http->memory);
	timer_free(http->body_deadline);
	buffer_finish(&http->head);
	buffer_finish(&http->body);
	free(http);
}

int http_on_body(struct http *http, const void *data, size_t size)
{
	http->awaits_continue = false;
	http->body_is_due = true;
	if (http->client)
		client_receive(http->client, data, size);
	return http->files ? http_files_on_body(http->files, data, size) : 0;
}

int http_on_body_end(struct http *http)
{
	/* libwebsockets 4.1 reports the end again, for ever, if more bytes follow the body. */
	if (http->body_ended)
		return -1;
	http->body_ended = true;
	http->body_is_due = false;
	if (http->responding) {
		lws_callback_on_writable(http->wsi);
		return 0;
	}
	if (http->files || http->cdp)
		return 0;
	timer_stop(http->body_deadline);
	lws_set_timeout(http->wsi, NO_PENDING_TIMEOUT, 0);

	if (http->client)
		client_end_message(http->client, false);
	else
		respond_with_refusal(http);
	return 0;
}

static int write_piece(struct lws *wsi, struct buffer *message, enum lws_write_protocol kind)
{
	size_t size = unsent_size(message);

	if (size > SERVER_PIECE_SIZE)
		size = SERVER_PIECE_SIZE;
	if (lws_write(wsi, message->data + REPLY_HEADROOM, size, kind) < 0)
		return -1;
	buffer_consume(message, size);
	return 0;
}

/* Returns whether more of a streamed body may come. */
static bool refill(struct http *http)
{
	http->body.size = 0;
	return http->files && reply_begin(&http->body) == 0 &&
	       http_files_refill(http->files, &http->body);
}

int http_on_writable(struct http *http)
{
	bool head = unsent_size(&http->head) > 0;

	if (!http->responding)
		return 0;
	if (!head && unsent_size(&http->body) == 0) {
		bool more = refill(http);

		if (unsent_size(&http->body) == 0)
			return more || http->body_is_due ? 0 : -1;
	}

	lws_callback_on_writable(http->wsi);
	return head ? write_piece(http->wsi, &http->head, LWS_WRITE_HTTP_HEADERS)
		    : write_piece(http->wsi, &http->body, LWS_WRITE_HTTP);
}

void http_refuse_upgrade(struct lws *wsi, const struct route *route)
{
	AUTO_BUFFER struct buffer response = { 0 };
	AUTO_BUFFER struct buffer body = { 0 };

	metrics_count_refusal(route->status);
	encode_refusal(&body, route);
	if (body.size > 0 &&
	    format_head(&response, route, route->status, JSON_TYPE, unsent_size(&body), "") == 0 &&
	    buffer_append(&response, body.data + REPLY_HEADROOM, unsent_size(&body)) == 0)
		(void)write_piece(wsi, &response, LWS_WRITE_HTTP_HEADERS);
}
