#include "manager/client.h"

#include <sys/param.h>

#include "common/own.h"
#include "manager/call.h"
#include "manager/offload.h"
#include "manager/route.h"

/* A whole message that has not become a call yet. */
struct incoming {
	STAILQ_ENTRY(incoming) link;
	struct buffer message;
	struct charge memory;
	enum client_refusal refusal;

	struct request request;
	int error;
	struct fault fault;
};

static void start_calls(struct client *client);
static void on_partial_deadline(void *client);

struct client *client_new(const struct route *route, const struct client_transport *transport,
			  void *context)
{
	struct client *client = must_alloc(sizeof(*client));

	client->grant = route->grant;
	client->session_id = route->session_id[0] ? must_strdup(route->session_id) : NULL;
	client->base_url = must_strdup(route->base_url);
	client->transport = transport;
	client->context = context;
	client->references = 1;
	STAILQ_INIT(&client->inbox);
	charge_init(&client->partial_memory, &client->grant, BUDGET_BYTES);
	client->partial_deadline = timer_new(on_partial_deadline, client);
	return client;
}

struct client *client_hold(struct client *client)
{
	client->references++;
	return client;
}

/* The inbox is empty by now: while it is not, the decoding of its first message holds the client.
 */
void client_release(struct client *client)
{
	if (--client->references > 0)
		return;
	free(client->session_id);
	free(client->base_url);
	free(client);
}

void client_close(struct client *client)
{
	if (!client)
		return;
	client->transport = NULL;
	buffer_finish(&client->partial);
	charge_finish(&client->partial_memory);
	timer_free(take_ptr(&client->partial_deadline));
	for (struct client_stream *stream; (stream = LIST_FIRST(&client->streams));)
		stream->on_close(stream->context);
	client_release(client);
}

void client_drained(struct client *client)
{
	for (struct client_stream *stream = LIST_FIRST(&client->streams), *next; stream;
	     stream = next) {
		next = LIST_NEXT(stream, link);
		if (stream->on_drained)
			stream->on_drained(stream->context);
	}
}

int client_check_notifiable(const struct client *client, const char *method, struct fault *fault)
{
	if (!client->transport || client->transport->unread_size)
		return 0;
	return fault_set(fault, FAULT_UNSUPPORTED,
			 "%s sends notifications, which a POST cannot carry; call it over a "
			 "WebSocket on the same URL.",
			 method);
}

void client_add_stream(struct client *client, struct client_stream *stream)
{
	LIST_INSERT_HEAD(&client->streams, stream, link);
}

void client_remove_stream(struct client_stream *stream)
{
	LIST_REMOVE(stream, link);
}

bool client_is_behind(const struct client *client)
{
	return client->transport->unread_size(client->context) > CLIENT_UNREAD_MAX;
}

void client_notify(struct client *client, const struct notification *notification)
{
	AUTO_BUFFER struct buffer message = { 0 };

	if (reply_encode_notification(&message, notification) == 0)
		client->transport->send(client->context, &message, notification->binary, false);
}

static void set_decoding(struct client *client, bool decoding)
{
	client->decoding = decoding;
	if (client->transport && client->transport->pause)
		client->transport->pause(client->context, decoding);
}

static size_t message_max(const struct client *client)
{
	return client->grant.role & (ROLE_TOKEN | ROLE_AGENT) ? MESSAGE_MAX
							      : CLIENT_WATCHER_MESSAGE_MAX;
}

static int explain_refusal(const struct client *client, enum client_refusal refusal,
			   struct fault *fault)
{
	if (refusal == REFUSAL_TOO_LARGE)
		return fault_set(fault, FAULT_TOO_LARGE,
				 "The message is larger than the limit of %zu MiB.",
				 message_max(client) / MIB);
	if (refusal == REFUSAL_TOO_SLOW)
		return fault_set(fault, FAULT_TIMEOUT, "The message took more than %d s to arrive.",
				 CLIENT_MESSAGE_TIMEOUT_S);
	return budget_refuse_memory(fault);
}

static void decode_first(void *context)
{
	struct client *client = context;
	struct incoming *in = STAILQ_FIRST(&client->inbox);

	if (in->refusal == REFUSAL_NONE) {
		in->error = request_decode(&in->request, &in->message, &in->fault);
	} else {
		request_salvage_id(&in->request, &in->message);
		in->error = explain_refusal(client, in->refusal, &in->fault);
	}
	buffer_finish(&in->message);
}

static void start_first(struct client *client)
{
	AUTO_FREE struct incoming *in = STAILQ_FIRST(&client->inbox);

	STAILQ_REMOVE_HEAD(&client->inbox, link);
	charge_finish(&in->memory);
	call_start(client, &in->request, in->error < 0 ? &in->fault : NULL);
}

static void on_first_decoded(void *context)
{
	struct client *client = context;

	start_first(client);
	client->decoding = false;
	start_calls(client);
	if (!client->decoding)
		set_decoding(client, false);
	client_release(client);
}

static void start_calls(struct client *client)
{
	while (!client->decoding && !STAILQ_EMPTY(&client->inbox)) {
		const struct incoming *in = STAILQ_FIRST(&client->inbox);

		if (request_json_size(&in->message, in->request.binary) >= OFFLOAD_SIZE_MIN) {
			set_decoding(client, true);
			offload(decode_first, on_first_decoded, client_hold(client));
		} else {
			decode_first(client);
			start_first(client);
		}
	}
}

/* The rest is read and dropped, so that the connection can go on. */
static void refuse_partial(struct client *client, enum client_refusal refusal)
{
	AUTO_BUFFER struct buffer whole = buffer_take(&client->partial);

	client->refusal = refusal;
	(void)buffer_append(&client->partial, whole.data, MIN(whole.size, CLIENT_REFUSED_KEPT));
	charge_set(&client->partial_memory, 0);
	timer_stop(client->partial_deadline);
}

static void on_partial_deadline(void *client)
{
	refuse_partial(client, REFUSAL_TOO_SLOW);
}

void client_receive(struct client *client, const void *data, size_t size)
{
	struct buffer *partial = &client->partial;
	bool was_short = partial->size <= CLIENT_REFUSED_KEPT;

	if (client->refusal != REFUSAL_NONE)
		return;
	if (partial->size + size > message_max(client))
		refuse_partial(client, REFUSAL_TOO_LARGE);
	else if (buffer_append(partial, data, size) < 0 ||
		 !charge_try(&client->partial_memory, partial->size))
		refuse_partial(client, REFUSAL_NO_MEMORY);
	else if (was_short && partial->size > CLIENT_REFUSED_KEPT)
		timer_start(client->partial_deadline, CLIENT_MESSAGE_TIMEOUT_S * UINT64_C(1000));
}

void client_end_message(struct client *client, bool binary)
{
	struct incoming *in = must_alloc(sizeof(*in));

	in->message = buffer_take(&client->partial);
	in->refusal = client->refusal;
	in->request.binary = binary;
	charge_init(&in->memory, &client->grant, BUDGET_BYTES);
	charge_set(&in->memory, in->message.size);

	client->refusal = REFUSAL_NONE;
	charge_set(&client->partial_memory, 0);
	timer_stop(client->partial_deadline);
	STAILQ_INSERT_TAIL(&client->inbox, in, link);
	start_calls(client);
}
