#include "manager/websocket.h"

#include <string.h>
#include <sys/queue.h>

#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/budget.h"
#include "manager/reply.h"
#include "manager/server.h"
#include "manager/visit.h"

#define CLOSE_TIMEOUT_S 5
#define CLOSE_FRAME_TYPE 0x88
#define CLOSE_REASON_MAX 123

_Static_assert(REPLY_HEADROOM >= LWS_PRE, "libwebsockets puts a frame's header before it");

struct queued {
	STAILQ_ENTRY(queued) link;
	struct buffer message; /* REPLY_HEADROOM, and then what is still to be sent. */
	bool binary;
	bool begun;
	bool last; /* It ends its message. */
};

struct websocket {
	LIST_ENTRY(websocket) link;
	struct lws *wsi;
	const struct websocket_service *service;
	void *context;
	struct visit *visit;

	STAILQ_HEAD(, queued) queue;
	size_t queued_size;
	struct charge memory;
	bool in_message; /* The last piece to be queued did not end one. */

	bool paused; /* By the service. */
	bool reading;
	enum lws_close_status close_status;
	char *close_reason; /* Set once it is closing. */
	bool has_deadline;

	char identity[ACCESS_IDENTITY_SIZE];
	char session_id[SESSION_ID_SIZE]; /* Empty if its route names none. */
	uint64_t heard_at_ms;
	bool owes_ping;
};

static LIST_HEAD(, websocket) websockets;

static void update_reading(struct websocket *websocket)
{
	charge_set(&websocket->memory, websocket->queued_size);

	size_t high =
		charge_is_overdrawn(&websocket->memory) ? BUDGET_SMALL_SIZE : WEBSOCKET_QUEUE_HIGH;
	bool reading = !websocket->paused && websocket->queued_size <= high;
	if (reading != websocket->reading)
		lws_rx_flow_control(websocket->wsi, reading);
	websocket->reading = reading;
}

void websocket_pause(struct websocket *websocket, bool paused)
{
	websocket->paused = paused;
	update_reading(websocket);
}

size_t websocket_queued_size(const struct websocket *websocket)
{
	return websocket->queued_size;
}

void websocket_finish(struct websocket *websocket, enum lws_close_status status, const char *reason)
{
	if (websocket->close_reason)
		return;
	websocket->close_status = status;
	websocket->close_reason = must_strdup(reason);
	lws_callback_on_writable(websocket->wsi);
}

void websocket_close(struct websocket *websocket, enum lws_close_status status, const char *reason)
{
	websocket_finish(websocket, status, reason);
	if (!websocket->has_deadline)
		server_close_after(websocket->wsi, CLOSE_TIMEOUT_S);
	websocket->has_deadline = true;
}

void websocket_send_piece(struct websocket *websocket, struct buffer *piece, bool binary, bool last)
{
	/* Not POLICY_VIOLATION, which tells a client that its ticket has ended. */
	if (websocket->queued_size + piece->size > WEBSOCKET_QUEUE_MAX)
		websocket_close(websocket, LWS_CLOSE_STATUS_UNEXPECTED_CONDITION, "not reading");
	if (websocket->close_reason) {
		buffer_finish(piece);
		return;
	}

	struct queued *queued = must_alloc(sizeof(*queued));
	queued->message = buffer_take(piece);
	queued->binary = binary;
	queued->begun = websocket->in_message;
	queued->last = last;
	websocket->in_message = !last;
	STAILQ_INSERT_TAIL(&websocket->queue, queued, link);
	websocket->queued_size += queued->message.size;
	update_reading(websocket);
	lws_callback_on_writable(websocket->wsi);
}

void websocket_send(struct websocket *websocket, struct buffer *message, bool binary)
{
	websocket_send_piece(websocket, message, binary, true);
}

static void drop_first(struct websocket *websocket)
{
	AUTO_FREE struct queued *queued = STAILQ_FIRST(&websocket->queue);

	STAILQ_REMOVE_HEAD(&websocket->queue, link);
	websocket->queued_size -= queued->message.size;
	buffer_finish(&queued->message);
}

/* In pieces, because libwebsockets copies whatever the socket does not take. */
static int write_piece(struct websocket *websocket, struct queued *queued)
{
	size_t rest = queued->message.size - REPLY_HEADROOM;
	size_t size = rest < SERVER_PIECE_SIZE ? rest : SERVER_PIECE_SIZE;
	int flags = lws_write_ws_flags(queued->binary ? LWS_WRITE_BINARY : LWS_WRITE_TEXT,
				       !queued->begun, queued->last && size == rest);

	if (lws_write(websocket->wsi, queued->message.data + REPLY_HEADROOM, size,
		      (enum lws_write_protocol)flags) < 0)
		return -1;

	queued->begun = true;
	buffer_consume(&queued->message, size);
	websocket->queued_size -= size;
	if (size == rest)
		drop_first(websocket);
	return 0;
}

/* By hand: Debian's libwebsockets 4.1.6 closes twice under libuv, and so loses its own. */
static int write_close_frame(struct websocket *websocket)
{
	uint8_t message[REPLY_HEADROOM + 4 + CLOSE_REASON_MAX];
	uint8_t *frame = message + REPLY_HEADROOM;
	size_t size = strnlen(websocket->close_reason, CLOSE_REASON_MAX);

	frame[0] = CLOSE_FRAME_TYPE;
	frame[1] = (uint8_t)(2 + size);
	frame[2] = (uint8_t)(websocket->close_status >> 8);
	frame[3] = (uint8_t)websocket->close_status;
	memcpy(frame + 4, websocket->close_reason, size);
	lws_write(websocket->wsi, frame, 4 + size, LWS_WRITE_HTTP);
	return -1;
}

static bool belongs_to(const struct websocket *websocket, const char *identity,
		       const char *session_id)
{
	return text_equal(websocket->identity, identity) &&
	       (!websocket->session_id[0] || text_equal(websocket->session_id, session_id));
}

void websocket_ping_all(const char *identity, const char *session_id)
{
	struct websocket *websocket;

	LIST_FOREACH(websocket, &websockets, link) {
		if (belongs_to(websocket, identity, session_id) && !websocket->close_reason) {
			websocket->owes_ping = true;
			lws_callback_on_writable(websocket->wsi);
		}
	}
}

bool websocket_any_heard(const char *identity, const char *session_id, uint64_t since_ms)
{
	const struct websocket *websocket;

	LIST_FOREACH(websocket, &websockets, link)
		if (belongs_to(websocket, identity, session_id) &&
		    websocket->heard_at_ms >= since_ms)
			return true;
	return false;
}

bool websocket_any_unsent(void)
{
	const struct websocket *websocket;

	LIST_FOREACH(websocket, &websockets, link)
		if (websocket->queued_size > 0 || lws_partial_buffered(websocket->wsi))
			return true;
	return false;
}

int websocket_on_pong(struct websocket *websocket)
{
	websocket->heard_at_ms = loop_now_ms();
	return 0;
}

/* It has a byte of payload, since libwebsockets does not report an empty pong. */
static int write_ping(struct websocket *websocket)
{
	uint8_t message[LWS_PRE + 1] = { 0 };

	websocket->owes_ping = false;
	if (!STAILQ_EMPTY(&websocket->queue) || websocket->close_reason)
		lws_callback_on_writable(websocket->wsi);
	return lws_write(websocket->wsi, message + LWS_PRE, 1, LWS_WRITE_PING) < 0 ? -1 : 0;
}

int websocket_on_writable(struct websocket *websocket)
{
	bool closing = websocket->close_reason != NULL;

	if (websocket->owes_ping)
		return write_ping(websocket);
	if (STAILQ_EMPTY(&websocket->queue))
		return closing ? write_close_frame(websocket) : 0;
	if (write_piece(websocket, STAILQ_FIRST(&websocket->queue)) < 0)
		return -1;

	update_reading(websocket);
	if (!STAILQ_EMPTY(&websocket->queue) || closing)
		lws_callback_on_writable(websocket->wsi);
	else if (websocket->service->on_drained)
		websocket->service->on_drained(websocket->context);
	return 0;
}

int websocket_on_receive(struct websocket *websocket, const void *data, size_t size)
{
	struct lws *wsi = websocket->wsi;

	websocket->heard_at_ms = loop_now_ms();
	if (!websocket->close_reason)
		websocket->service->on_piece(websocket->context, data, size,
					     lws_frame_is_binary(wsi), lws_is_final_fragment(wsi));
	return 0;
}

static void stop_serving(struct websocket *websocket)
{
	if (websocket->context)
		websocket->service->close(take_ptr(&websocket->context));
	while (!STAILQ_EMPTY(&websocket->queue))
		drop_first(websocket);
}

/* Nothing more passes either way, however slowly the client takes its leave. */
static void on_dismissed(void *context, const struct fault *fault)
{
	struct websocket *websocket = context;

	websocket_close(websocket, LWS_CLOSE_STATUS_POLICY_VIOLATION, fault->message);
	stop_serving(websocket);
	websocket_pause(websocket, false);
}

struct websocket *websocket_new(struct lws *wsi, const struct websocket_service *service,
				const struct route *route)
{
	struct websocket *websocket = must_alloc(sizeof(*websocket));

	websocket->wsi = wsi;
	websocket->service = service;
	websocket->reading = true;
	STAILQ_INIT(&websocket->queue);
	memcpy(websocket->identity, route->grant.identity, sizeof(websocket->identity));
	memcpy(websocket->session_id, route->session_id, sizeof(websocket->session_id));
	websocket->heard_at_ms = loop_now_ms();
	LIST_INSERT_HEAD(&websockets, websocket, link);
	websocket->visit = visit_new(&route->grant, on_dismissed, websocket);
	charge_init(&websocket->memory, &route->grant, BUDGET_BYTES);

	websocket->context = service->open(websocket, route);
	if (!websocket->context)
		websocket_close(websocket, LWS_CLOSE_STATUS_UNEXPECTED_CONDITION, "not available");
	return websocket;
}

void websocket_free(struct websocket *websocket)
{
	if (!websocket)
		return;
	stop_serving(websocket);
	LIST_REMOVE(websocket, link);
	visit_free(websocket->visit);
	charge_finish(&websocket->memory);
	free(websocket->close_reason);
	free(websocket);
}
