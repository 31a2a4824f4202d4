#include "common/peer.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "common/channel.h"
#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

/* A request of ours that has no answer yet. */
struct pending {
	TAILQ_ENTRY(pending) link;
	struct peer *peer;
	json_int_t id;
	peer_answer_fn *on_answer;
	void *context;
	struct timer *timer;
	uint64_t timeout_ms;
	int error; /* What the timer reports. */
};

struct peer {
	struct peer_options options;
	struct channel channel;
	struct watch *watch; /* NULL once closed. */

	/* The owner, each call that has not ended, and the callback that is running. */
	unsigned int references;

	TAILQ_HEAD(, pending) pending;
	size_t pending_count;
	json_int_t last_id;
	size_t late_count; /* Requests that were given up, and whose answers may still come. */
	bool holds_timeouts;
};

static void peer_release(struct peer *peer)
{
	if (--peer->references > 0)
		return;
	channel_finish(&peer->channel);
	free(peer);
}

bool peer_is_open(const struct peer *peer)
{
	return peer->watch != NULL;
}

static void pending_finish(struct peer *peer, struct pending *pending, struct peer_answer *answer)
{
	TAILQ_REMOVE(&peer->pending, pending, link);
	peer->pending_count--;
	timer_free(pending->timer);
	pending->on_answer(answer, pending->context);
	close_fd(&answer->fd);
	free(pending);
}

static void pending_fail(struct peer *peer, struct pending *pending, int error)
{
	const char *name = peer->options.name;
	struct fault fault;

	peer->late_count += error == -ETIMEDOUT;
	if (error == -ETIMEDOUT)
		fault_format(&fault, FAULT_TIMEOUT, "The %s did not answer in time.", name);
	else if (error == -ENOBUFS)
		fault_format(&fault, FAULT_CAPACITY, "Too many calls are waiting for the %s.",
			     name);
	else if (error == -EMSGSIZE)
		fault_format(&fault, FAULT_TOO_LARGE, "The request is too large for the %s.", name);
	else
		fault_format(&fault, FAULT_INTERNAL, "The %s stopped before it answered.", name);
	pending_finish(peer, pending, &(struct peer_answer){ .fault = &fault, .fd = -1 });
}

static void on_pending_timer(void *context)
{
	struct pending *pending = context;

	if (!pending->peer->holds_timeouts || pending->error != -ETIMEDOUT)
		pending_fail(pending->peer, pending, pending->error);
}

void peer_drain(struct peer *peer, uint64_t deadline_ms)
{
	struct pollfd socket = { .fd = peer->channel.fd, .events = POLLOUT };
	uint64_t now_ms;

	while (peer_is_open(peer) && channel_flush(&peer->channel) == 0 &&
	       peer->channel.output_size > 0 && (now_ms = loop_now_ms()) < deadline_ms)
		poll(&socket, 1, (int)(deadline_ms - now_ms));
}

void peer_hold_timeouts(struct peer *peer, bool held)
{
	struct pending *pending;

	if (peer->holds_timeouts && !held)
		TAILQ_FOREACH(pending, &peer->pending, link)
			if (pending->timer)
				timer_start(pending->timer, pending->timeout_ms);
	peer->holds_timeouts = held;
}

/* The input buffer stays until the last reference goes: a running handler may be reading it. */
static void peer_close(struct peer *peer)
{
	watch_free(take_ptr(&peer->watch));
	close_fd(&peer->channel.fd);
	while (!TAILQ_EMPTY(&peer->pending))
		pending_fail(peer, TAILQ_FIRST(&peer->pending), -EPIPE);
}

void peer_free(struct peer *peer)
{
	if (!peer)
		return;
	peer->options.on_close = NULL;
	peer_close(peer);
	peer_release(peer);
}

static void update_watch(struct peer *peer)
{
	watch_set(peer->watch, WATCH_READ | (peer->channel.output_size > 0 ? WATCH_WRITE : 0));
}

/* Takes message and fd. A broken socket is reported from the loop, never to the sender. */
static int peer_send(struct peer *peer, json_t *message, const void *data, size_t size, int fd)
{
	AUTO_JSON json_t *owned = message;
	AUTO_CLOSE int owned_fd = fd;

	if (!peer_is_open(peer))
		return -EPIPE;
	if (fd >= 0)
		json_object_set_new(owned, "fd", json_true());

	int r = channel_send(&peer->channel, owned, data, size, take_fd(&owned_fd));
	if (r < 0 && r != -EMSGSIZE && r != -ENOBUFS)
		shutdown(peer->channel.fd, SHUT_RDWR);
	update_watch(peer);
	return r;
}

void peer_ask(struct peer *peer, const struct peer_request *request)
{
	AUTO_JSON json_t *message =
		json_pack("{ss so*}", "method", request->method, "params", request->params);
	AUTO_CLOSE int fd = request->fd ? take_fd(request->fd) : -1;
	int r = -ENOBUFS;

	if (request->on_answer)
		json_object_set_new(message, "id", json_integer(++peer->last_id));
	if (!request->on_answer || peer->pending_count < PEER_PENDING_MAX)
		r = peer_send(peer, take_ptr(&message), request->data, request->size, take_fd(&fd));
	if (!request->on_answer)
		return;

	struct pending *pending = must_alloc(sizeof(*pending));
	*pending = (struct pending){
		.peer = peer,
		.id = peer->last_id,
		.on_answer = request->on_answer,
		.context = request->context,
		.timeout_ms = r < 0 ? 0 : request->timeout_ms,
		.error = r < 0 ? r : -ETIMEDOUT,
	};
	if (r < 0 || request->timeout_ms > 0) {
		pending->timer = timer_new(on_pending_timer, pending);
		timer_start(pending->timer, pending->timeout_ms);
	}
	TAILQ_INSERT_TAIL(&peer->pending, pending, link);
	peer->pending_count++;
}

void peer_notify(struct peer *peer, const char *method, json_t *params)
{
	peer_ask(peer, &(struct peer_request){ .method = method, .params = params });
}

static json_t *error_message(json_int_t id, enum fault_kind kind, const char *text)
{
	return json_pack("{sI s{ss so}}", "id", id, "error", "kind", fault_kind_name(kind),
			 "message", text_to_json(text, strlen(text)));
}

/* Takes message and fd. */
static void call_end(struct peer_call *call, json_t *message, const void *data, size_t size, int fd)
{
	struct peer *peer = call->peer;
	AUTO_JSON json_t *owned = message;
	AUTO_CLOSE int owned_fd = fd;
	int r = 0;

	if (call->id != 0)
		r = peer_send(peer, take_ptr(&owned), data, size, take_fd(&owned_fd));
	if (r == -EMSGSIZE || r == -ENOBUFS) {
		owned = error_message(call->id, r == -EMSGSIZE ? FAULT_TOO_LARGE : FAULT_CAPACITY,
				      r == -EMSGSIZE ? "The answer is larger than a message may be."
						     : "Too many answers are waiting to be read.");
		if (peer_send(peer, take_ptr(&owned), NULL, 0, -1) < 0)
			shutdown(peer->channel.fd, SHUT_RDWR);
	}

	json_decref(call->params);
	close_fd(&call->fd);
	free(call);
	peer_release(peer);
}

static json_t *result_message(const struct peer_call *call, json_t *result)
{
	return json_pack("{sI so}", "id", call->id, "result", result ? result : json_object());
}

void peer_reply(struct peer_call *call, json_t *result)
{
	call_end(call, result_message(call, result), NULL, 0, -1);
}

void peer_reply_data(struct peer_call *call, json_t *result, const void *data, size_t size)
{
	call_end(call, result_message(call, result), data, size, -1);
}

void peer_reply_fd(struct peer_call *call, json_t *result, int fd)
{
	call_end(call, result_message(call, result), NULL, 0, fd);
}

void peer_fail_with(struct peer_call *call, const struct fault *fault)
{
	call_end(call, error_message(call->id, fault->kind, fault->message), NULL, 0, -1);
}

void peer_fail(struct peer_call *call, enum fault_kind kind, const char *format, ...)
{
	struct fault fault;
	va_list arguments;

	va_start(arguments, format);
	fault_vformat(&fault, kind, format, arguments);
	va_end(arguments);
	peer_fail_with(call, &fault);
}

/* Takes fd. */
static void receive_call(struct peer *peer, json_t *message, const struct frame *frame, int fd)
{
	const char *name = field_text(message, "method");
	json_t *params = json_object_get(message, "params");
	struct peer_call *call = must_alloc(sizeof(*call));

	*call = (struct peer_call){
		.peer = peer,
		.id = field_integer(message, "id"),
		.params = json_is_object(params) ? json_incref(params) : json_object(),
		.data = frame->tail,
		.size = frame->tail_size,
		.fd = fd,
	};
	peer->references++;

	for (const struct peer_method *m = peer->options.methods; m && m->name; m++) {
		if (text_equal(m->name, name)) {
			m->run(call, peer->options.context);
			return;
		}
	}
	if (peer->options.on_unlisted)
		peer->options.on_unlisted(name, call, peer->options.context);
	else
		peer_fail(call, FAULT_UNKNOWN_METHOD, "There is no method \"%.100s\" here.", name);
}

/* Takes fd. */
static int receive_answer(struct peer *peer, json_t *message, const struct frame *frame, int fd)
{
	AUTO_CLOSE int owned_fd = fd;
	json_int_t id = field_integer(message, "id");
	json_t *result = json_object_get(message, "result");
	const json_t *error = json_object_get(message, "error");
	struct pending *pending;
	struct fault fault;

	if (id <= 0 || id > peer->last_id)
		return -EPROTO;
	if (!json_is_object(result) && !field_text(error, "message"))
		return -EPROTO;

	TAILQ_FOREACH(pending, &peer->pending, link)
		if (pending->id == id)
			break;
	if (!pending && peer->late_count == 0)
		return -EPROTO;
	if (!pending) {
		peer->late_count--;
		return 0;
	}

	struct peer_answer answer = { .fd = take_fd(&owned_fd) };
	if (json_is_object(result)) {
		answer.result = result;
		answer.data = frame->tail;
		answer.size = frame->tail_size;
	} else {
		fault_format(&fault, fault_kind_from_name(field_text(error, "kind")), "%s",
			     field_text(error, "message"));
		answer.fault = &fault;
	}
	pending_finish(peer, pending, &answer);
	return 0;
}

static int receive_frame(struct peer *peer, const struct frame *frame)
{
	AUTO_JSON json_t *message = NULL;
	struct fault fault;

	if (peer->options.json_max > 0 && frame->json_size > peer->options.json_max)
		return -EMSGSIZE;
	if (frame_parse_json(frame->json, frame->json_size, &message, &fault) < 0)
		return -EBADMSG;
	if (peer->options.only_answers && field_text(message, "method"))
		return -EPROTO;

	int fd = field_is_true(message, "fd") ? channel_take_fd(&peer->channel) : -1;
	if (!field_text(message, "method"))
		return receive_answer(peer, message, frame, fd);
	receive_call(peer, message, frame, fd);
	return 0;
}

static int receive(struct peer *peer)
{
	struct frame frame;

	int r = channel_read(&peer->channel);
	while (r == 0 && peer_is_open(peer)) {
		r = channel_next(&peer->channel, &frame);
		if (r <= 0)
			break;
		r = receive_frame(peer, &frame);
	}
	return r;
}

static void on_ready(void *context, int events)
{
	struct peer *peer = context;
	int r = 0;

	peer->references++;

	/* What the other end wrote before it left is still read: only reading ends a peer. */
	if ((events & WATCH_WRITE) && channel_flush(&peer->channel) < 0)
		shutdown(peer->channel.fd, SHUT_RDWR);
	if (events & WATCH_READ)
		r = receive(peer);

	if (r < 0 && peer_is_open(peer)) {
		peer_close(peer);
		if (peer->options.on_close)
			peer->options.on_close(peer, peer->options.context);
	} else if (peer_is_open(peer)) {
		update_watch(peer);
	}
	peer_release(peer);
}

struct peer *peer_new(int fd, const struct peer_options *options)
{
	struct peer *peer = must_alloc(sizeof(*peer));

	peer->options = *options;
	peer->references = 1;
	TAILQ_INIT(&peer->pending);
	channel_init(&peer->channel, fd,
		     options->frame_max > 0 ? options->frame_max : CHANNEL_FRAME_MAX,
		     options->accepts_fds);

	peer->watch = watch_new(fd, WATCH_READ, on_ready, peer);
	if (!peer->watch) {
		peer_release(peer);
		return NULL;
	}
	return peer;
}
