#include "manager/feed.h"

#include "common/field.h"
#include "common/journal.h"
#include "common/own.h"
#include "manager/forward.h"

#define KEPT_FEEDS_MAX 64

struct subscriber {
	LIST_ENTRY(subscriber) link;
	struct feed *feed;
	struct client *client;
	struct client_stream stream;
	bool binary;
	json_int_t after; /* The last event that it has been sent. */
};

struct feed {
	struct session *session; /* Held. */
	unsigned int references; /* Its subscribers, calls that wait for the keeper, and keep(). */
	struct journal journal;
	bool loaded;
	bool ended;
	bool is_kept;
	LIST_HEAD(, subscriber) subscribers;
};

static struct feed *feed_hold(struct session *session)
{
	if (!session->feed) {
		session->feed = must_alloc(sizeof(*session->feed));
		session->feed->session = session_hold(session);
	}
	session->feed->references++;
	return session->feed;
}

static void feed_release(struct feed *feed)
{
	if (--feed->references > 0)
		return;
	feed->session->feed = NULL;
	session_release(feed->session);
	journal_finish(&feed->journal);
	free(feed);
}

static void unsubscribe(void *context)
{
	AUTO_FREE struct subscriber *subscriber = context;

	client_remove_stream(&subscriber->stream);
	LIST_REMOVE(subscriber, link);
	feed_release(subscriber->feed);
}

static void keep(struct feed *feed)
{
	static struct feed *kept[KEPT_FEEDS_MAX];
	static size_t oldest;

	if (feed->is_kept)
		return;
	if (kept[oldest]) {
		kept[oldest]->is_kept = false;
		feed_release(kept[oldest]);
	}
	feed->is_kept = true;
	kept[oldest] = feed_hold(feed->session);
	oldest = (oldest + 1) % KEPT_FEEDS_MAX;
}

static void on_client_close(void *context)
{
	struct subscriber *subscriber = context;

	keep(subscriber->feed);
	unsubscribe(subscriber);
}

static void send_event(struct subscriber *subscriber, json_t *event)
{
	AUTO_JSON json_t *params = json_pack("{ss}", "session", subscriber->feed->session->id);
	json_int_t seq = field_integer(event, "seq");

	json_object_update_missing(params, event);
	if (seq > subscriber->after + 1)
		json_object_set_new(params, "dropped", json_integer(seq - subscriber->after - 1));
	subscriber->after = seq;
	client_notify(subscriber->client, &(struct notification){ .method = "event",
								  .params = params,
								  .binary = subscriber->binary });
}

/* Frees the subscriber once it has been sent `ended`. */
static void catch_up(void *context)
{
	struct subscriber *subscriber = context;
	const struct feed *feed = subscriber->feed;

	for (json_t *event; (event = journal_next(&feed->journal, subscriber->after));) {
		if (client_is_behind(subscriber->client))
			return;
		send_event(subscriber, event);
	}
	if (feed->ended)
		unsubscribe(subscriber);
}

void feed_add(struct session *session, json_t *event)
{
	/* What comes before the keeper's first answer is in that answer too. */
	if (!session->feed || !session->feed->loaded)
		return;

	struct feed *feed = feed_hold(session);
	(void)journal_add(&feed->journal, event);
	for (struct subscriber *subscriber = LIST_FIRST(&feed->subscribers), *next; subscriber;
	     subscriber = next) {
		next = LIST_NEXT(subscriber, link);
		catch_up(subscriber);
	}
	feed_release(feed);
}

void feed_end(struct session *session)
{
	if (!session->feed)
		return;

	AUTO_JSON json_t *event =
		json_pack("{sI sf ss ss}", "seq", session->feed->journal.last_seq + 1, "time",
			  loop_wall_time(), "type", "ended", "reason", session->end_reason);
	session->feed->ended = true;
	feed_add(session, event);
}

/* A client has one subscription to a session, however often it asks. */
static struct subscriber *find_or_add_subscriber(struct feed *feed, struct client *client)
{
	struct subscriber *subscriber;

	LIST_FOREACH(subscriber, &feed->subscribers, link)
		if (subscriber->client == client)
			return subscriber;

	subscriber = must_alloc(sizeof(*subscriber));
	*subscriber = (struct subscriber){
		.feed = feed_hold(feed->session),
		.client = client,
		.stream = { .on_drained = catch_up,
			    .on_close = on_client_close,
			    .context = subscriber },
	};
	LIST_INSERT_HEAD(&feed->subscribers, subscriber, link);
	client_add_stream(client, &subscriber->stream);
	return subscriber;
}

static void accept_subscription(struct feed *feed, struct call *call)
{
	json_int_t last = feed->journal.last_seq;
	json_int_t after =
		field_exists(call->params, "after") ? field_integer(call->params, "after") : last;
	struct fault fault;

	if (after > last) {
		fault_format(&fault, FAULT_INVALID_PARAMS,
			     "\"after\" must be from 0 to %lld, the session's latest event, and "
			     "not %lld.",
			     last, after);
		call_fail(call, &fault);
		return;
	}
	if (!call->client->transport) {
		call_reply(call, NULL);
		return;
	}

	const json_t *first = journal_next(&feed->journal, after);
	json_int_t dropped = first ? field_integer(first, "seq") - after - 1 : 0;
	struct subscriber *subscriber = find_or_add_subscriber(feed, call->client);

	subscriber->binary = call->request.binary;
	subscriber->after = after;
	call_reply(call, json_pack("{sI sI}", "seq", last, "dropped", dropped));
	catch_up(subscriber);
}

/* Whether the call can do without the keeper, if that has gone or is about to. */
static bool resumes_from_copy(const struct call *call)
{
	const struct feed *feed = call->session->feed;

	return feed && feed->loaded && field_exists(call->params, "after");
}

static void on_log(struct peer_answer *answer, void *context)
{
	struct call *call = context;
	struct feed *feed = call->session->feed;
	json_t *event;
	size_t i;

	if (answer->fault && resumes_from_copy(call)) {
		accept_subscription(feed, call);
	} else if (answer->fault) {
		forward_fail(call, answer->fault);
	} else {
		json_array_foreach(json_object_get(answer->result, "events"), i, event)
			(void)journal_add(&feed->journal, event);
		feed->loaded = true;
		accept_subscription(feed, call);
	}
	feed_release(feed);
}

void feed_subscribe(struct call *call)
{
	struct fault fault;

	if (client_check_notifiable(call->client, call->method->name, &fault) < 0) {
		call_fail(call, &fault);
		return;
	}

	/* Even with a copy at hand: by its answer the keeper has logged all that came before. */
	struct feed *feed = feed_hold(call->session);
	const struct peer_request request = {
		.method = "keeper.events",
		.params = json_pack("{sI}", "after", feed->journal.last_seq),
		.on_answer = on_log,
		.context = call,
		.timeout_ms = WORKER_TIMEOUT_MS,
	};
	if (session_ask(call->session, WORKER_KEEPER, &request, &fault) < 0)
		on_log(&(struct peer_answer){ .fault = &fault }, call);
}
