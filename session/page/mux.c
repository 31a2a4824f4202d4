/*
 * Chromium answers a call to a session that has just ended without naming that session. So calls
 * travel under ids of ours, which are negative to keep them apart from those of cdp_call.
 */
#include "session/page/mux.h"

#include <stdio.h>
#include <sys/queue.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/browser.h"
#include "session/page/envelope.h"
#include "session/page/saving.h"

#define ID_SIZE 24

/* As Chromium has them. */
#define CODE_PARSE_ERROR (-32700)
#define CODE_INVALID_REQUEST (-32600)
#define CODE_INVALID_PARAMS (-32602)
#define CODE_SERVER_ERROR (-32000)
#define CODE_NO_SESSION (-32001)
#define NO_SESSION "Session with given id not found."

struct session {
	TAILQ_ENTRY(session) link;
	struct mux_client *client;
	struct session *parent; /* NULL for the one on the browser. */
	char *id;		/* As JSON, with its quotes. */
	char *browser_context;	/* Of its target, or NULL. */
	bool hears_downloads;
	bool has_ended;
};

struct call {
	TAILQ_ENTRY(call) link;
	struct session *session;
	long long id, client_id;
	bool creates_context, closes_browser;
	json_t *disposal; /* The parameters, if it is Target.disposeBrowserContext. */
};

struct mux_client {
	LIST_ENTRY(mux_client) link;
	struct cdp *cdp;
	const struct mux_handler *handler; /* NULL once it has left. */
	void *context;

	char *root_id;			/* NULL until it has joined. */
	TAILQ_HEAD(, session) sessions; /* Each comes after its parent. */
	TAILQ_HEAD(, call) calls;
	size_t session_count, call_count;
};

static LIST_HEAD(, mux_client) clients;

static void give_up(const struct mux_client *client)
{
	if (client->handler)
		client->handler->on_broken(client->context);
}

static void deliver(const struct mux_client *client, const struct envelope *envelope)
{
	AUTO_BUFFER struct buffer message = { 0 };

	if (!client->handler)
		return;
	if (envelope_write(&message, envelope) < 0)
		give_up(client);
	else
		client->handler->on_message(client->context, &message);
}

/* Takes from `request` only what says which call it was. */
static void refuse(const struct mux_client *client, const struct envelope *request, int code,
		   const char *message)
{
	AUTO_FREE char *error = must_format("{\"code\":%d,\"message\":\"%s\"}", code, message);

	deliver(client, &(struct envelope){ .id = request->id,
					    .error = span_of(error),
					    .session = request->session });
}

/* As its client knows it. */
static struct span name_of(const struct session *session)
{
	return span_of(session->parent ? session->id : NULL);
}

static struct span format_id(long long id, char *text)
{
	return (struct span){ text, (size_t)snprintf(text, ID_SIZE, "%lld", id) };
}

static json_t *parse(struct span span)
{
	return span.text ? cdp_parse(span.text, span.size) : NULL;
}

static struct session *find_session(const struct mux_client *client, struct span id)
{
	struct session *session;

	TAILQ_FOREACH(session, &client->sessions, link)
		if (span_is(id, session->id))
			break;
	return session;
}

static void add_session(struct mux_client *client, struct session *parent, const json_t *params)
{
	const char *context = field_text(json_object_get(params, "targetInfo"), "browserContextId");
	struct session *session = must_alloc(sizeof(*session));

	session->client = client;
	session->parent = parent;
	session->id = must_format("\"%s\"", field_text(params, "sessionId") ?: "");
	session->browser_context = context ? must_strdup(context) : NULL;
	TAILQ_INSERT_TAIL(&client->sessions, session, link);
	if (++client->session_count > MUX_SESSIONS_MAX)
		give_up(client);
}

static void call_free(struct mux_client *client, struct call *call)
{
	TAILQ_REMOVE(&client->calls, call, link);
	client->call_count--;
	json_decref(call->disposal);
	free(call);
}

static void fail_calls_of_ended(struct mux_client *client)
{
	for (struct call *call = TAILQ_FIRST(&client->calls), *next; call; call = next) {
		char id[ID_SIZE];

		next = TAILQ_NEXT(call, link);
		if (!call->session->has_ended)
			continue;
		refuse(client,
		       &(struct envelope){ .id = format_id(call->client_id, id),
					   .session = name_of(call->session) },
		       CODE_NO_SESSION, NO_SESSION);
		call_free(client, call);
	}
}

/* Those beneath it end too, with no event of their own. Accepts NULL. */
static void end_session(struct mux_client *client, struct session *ended)
{
	struct session *session, *next;

	TAILQ_FOREACH(session, &client->sessions, link)
		session->has_ended =
			session == ended || (session->parent && session->parent->has_ended);
	fail_calls_of_ended(client);

	for (session = TAILQ_FIRST(&client->sessions); session; session = next) {
		next = TAILQ_NEXT(session, link);
		if (!session->has_ended)
			continue;
		TAILQ_REMOVE(&client->sessions, session, link);
		client->session_count--;
		free(session->id);
		free(session->browser_context);
		free(session);
	}
}

static void take_event(struct session *session, struct envelope *event)
{
	struct mux_client *client = session->client;

	event->session = name_of(session);
	deliver(client, event);

	if (span_is(event->method, "\"Target.attachedToTarget\"")) {
		AUTO_JSON json_t *params = parse(event->params);

		add_session(client, session, params);
	} else if (span_is(event->method, "\"Target.detachedFromTarget\"")) {
		AUTO_JSON json_t *params = parse(event->params);
		AUTO_FREE char *id = must_format("\"%s\"", field_text(params, "sessionId") ?: "");

		end_session(client, find_session(client, span_of(id)));
	}
}

static void take_answer(struct mux_client *client, struct call *call, struct envelope answer)
{
	AUTO_JSON json_t *result = call->creates_context ? parse(answer.result) : NULL;
	char id[ID_SIZE];

	if (field_text(result, "browserContextId"))
		saving_adopt(field_text(result, "browserContextId"));
	if (call->disposal && answer.result.text)
		saving_forget(field_text(call->disposal, "browserContextId"));
	if (call->closes_browser && answer.result.text)
		browser_expect_exit();
	answer.id = format_id(call->client_id, id);
	answer.session = name_of(call->session);
	deliver(client, &answer);
	call_free(client, call);
}

static struct call *find_call(const struct mux_client *client, long long id)
{
	struct call *call;

	/* The oldest come first, and as a rule are answered first. */
	TAILQ_FOREACH(call, &client->calls, link)
		if (call->id == id)
			break;
	return call;
}

bool mux_take(const char *text, size_t size)
{
	struct envelope message;
	struct mux_client *client;
	long long id = 0;

	if (LIST_EMPTY(&clients) || envelope_scan(text, size, &message) < 0 ||
	    (span_to_integer(message.id, &id) && id > 0))
		return false;

	LIST_FOREACH(client, &clients, link) {
		struct session *session = find_session(client, message.session);
		struct call *call =
			id < 0 && (session || !message.session.text) ? find_call(client, id) : NULL;

		if (call)
			take_answer(client, call, message);
		else if (session && id == 0)
			take_event(session, &message);
		if (call || session)
			return true;
	}
	return false;
}

void mux_announce_download(const char *method, const json_t *params)
{
	AUTO_FREE char *name = must_format("\"%s\"", method);
	AUTO_FREE char *text = json_dumps(params, JSON_COMPACT);
	const struct mux_client *client;
	const struct session *session;

	LIST_FOREACH(client, &clients, link)
		TAILQ_FOREACH(session, &client->sessions, link)
			if (session->hears_downloads)
				deliver(client, &(struct envelope){ .method = span_of(name),
								    .params = span_of(text),
								    .session = name_of(session) });
}

static void forward(struct session *session, long long client_id, struct envelope request)
{
	static long long last_id;
	struct mux_client *client = session->client;
	AUTO_BUFFER struct buffer message = { 0 };
	struct call *call = must_alloc(sizeof(*call));
	char id[ID_SIZE];

	last_id = last_id > -INT32_MAX ? last_id - 1 : -1;
	*call = (struct call){
		.session = session,
		.id = last_id,
		.client_id = client_id,
		.creates_context = span_is(request.method, "\"Target.createBrowserContext\""),
		.closes_browser = span_is(request.method, "\"Browser.close\""),
	};
	if (span_is(request.method, "\"Target.disposeBrowserContext\""))
		call->disposal = parse(request.params);
	TAILQ_INSERT_TAIL(&client->calls, call, link);
	client->call_count++;

	request.id = format_id(call->id, id);
	if (envelope_write(&message, &request) < 0)
		give_up(client);
	else
		cdp_send(client->cdp, &message);
}

/* It is made on the pipe's own session, since Chromium undoes it when its session ends. */
static void set_download_behavior(struct session *session, long long id,
				  const struct envelope *request, bool of_page)
{
	AUTO_JSON json_t *wish = parse(request->params);
	const char *behavior = field_text(wish, "behavior");
	const char *mistake = saving_check_wish(wish);

	if (mistake) {
		refuse(session->client, request, CODE_INVALID_PARAMS, mistake);
		return;
	}
	if (!of_page)
		session->hears_downloads = field_is_true(wish, "eventsEnabled");

	AUTO_JSON json_t *params = saving_choose(
		of_page ? session->browser_context : field_text(wish, "browserContextId"),
		text_equal(behavior, "deny") ? session->client : NULL);
	AUTO_FREE char *text = json_dumps(params, JSON_COMPACT);

	forward(session, id,
		(struct envelope){ .method = span_of("\"Browser.setDownloadBehavior\""),
				   .params = span_of(text) });
}

static void route(struct mux_client *client, long long id, const struct envelope *request)
{
	bool is_for_browser = !request->session.text || span_is(request->session, "\"\"");
	struct session *session = is_for_browser ? TAILQ_FIRST(&client->sessions)
						 : find_session(client, request->session);
	bool of_page = span_is(request->method, "\"Page.setDownloadBehavior\"");

	if (!session)
		refuse(client, request, CODE_NO_SESSION, NO_SESSION);
	else if (client->call_count >= MUX_CALLS_MAX)
		refuse(client, request, CODE_SERVER_ERROR, "Too many calls wait for an answer");
	else if (of_page || span_is(request->method, "\"Browser.setDownloadBehavior\""))
		set_download_behavior(session, id, request, of_page);
	else
		forward(session, id,
			(struct envelope){ .method = request->method,
					   .params = request->params,
					   .session = span_of(session->id) });
}

void mux_send(struct mux_client *client, const char *text, size_t size, bool is_whole)
{
	struct envelope request;
	long long id;

	int r = envelope_scan(text, size, &request);
	if (!span_to_integer(request.id, &id))
		request.id.text = NULL;

	if (!is_whole)
		refuse(client, &request, CODE_SERVER_ERROR, "The message is too large");
	else if (r < 0)
		refuse(client, &request, CODE_PARSE_ERROR,
		       r == -E2BIG ? "The message is nested too deeply"
				   : "The message is not a JSON object");
	else if (!request.id.text)
		refuse(client, &request, CODE_INVALID_REQUEST, "The message needs an integer id");
	else
		route(client, id, &request);
}

static void client_free(struct mux_client *client)
{
	end_session(client, TAILQ_FIRST(&client->sessions));
	LIST_REMOVE(client, link);
	free(client->root_id);
	free(client);
}

static void on_detached(const json_t *result, const char *error, void *client)
{
	(void)result;
	(void)error;
	client_free(client);
}

/* Until the answer, events of its sessions still come, and must not be taken for ours. */
static void detach(struct mux_client *client)
{
	cdp_call(client->cdp, &(struct cdp_request){
				      .method = "Target.detachFromTarget",
				      .params = json_pack("{ss}", "sessionId", client->root_id),
				      .on_answer = on_detached,
				      .context = client,
			      });
}

static void on_attached(const json_t *result, const char *error, void *context)
{
	struct mux_client *client = context;

	client->root_id = must_strdup(field_text(result, "sessionId") ?: "");
	add_session(client, NULL, result);
	if (!client->handler)
		detach(client);
	else if (error)
		give_up(client);
	else
		client->handler->on_joined(client->context);
}

struct mux_client *mux_join(struct cdp *cdp, const struct mux_handler *handler, void *context)
{
	struct mux_client *client = must_alloc(sizeof(*client));

	*client = (struct mux_client){ .cdp = cdp, .handler = handler, .context = context };
	TAILQ_INIT(&client->sessions);
	TAILQ_INIT(&client->calls);
	LIST_INSERT_HEAD(&clients, client, link);
	cdp_call(cdp, &(struct cdp_request){ .method = "Target.attachToBrowserTarget",
					     .on_answer = on_attached,
					     .context = client });
	return client;
}

void mux_leave(struct mux_client *client)
{
	if (!client)
		return;
	client->handler = NULL;
	saving_lift_denials(client);
	if (client->root_id)
		detach(client);
}

void mux_reset(void)
{
	for (struct mux_client *client = LIST_FIRST(&clients), *next; client; client = next) {
		next = LIST_NEXT(client, link);
		client_free(client);
	}
}
