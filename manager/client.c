#include "manager/client.h"

#include "common/own.h"
#include "manager/call.h"
#include "manager/offload.h"
#include "manager/route.h"

/* A whole message that has not become a call yet. */
struct incoming {
	STAILQ_ENTRY(incoming) link;
	struct buffer message;
	bool oversized;

	struct request request;
	int error;
	struct fault fault;
};

static void start_calls(struct client *client);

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
	buffer_finish(&client->partial);
	free(client->session_id);
	free(client->base_url);
	free(client);
}

void client_close(struct client *client)
{
	if (!client)
		return;
	client->transport = NULL;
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

static void decode_first(void *context)
{
	struct client *client = context;
	struct incoming *in = STAILQ_FIRST(&client->inbox);

	in->error = in->oversized ? request_refuse_oversized(&in->request, &in->message,
							     message_max(client), &in->fault)
				  : request_decode(&in->request, &in->message, &in->fault);
	buffer_finish(&in->message);
}

static void start_first(struct client *client)
{
	AUTO_FREE struct incoming *in = STAILQ_FIRST(&client->inbox);

	STAILQ_REMOVE_HEAD(&client->inbox, link);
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

void client_receive(struct client *client, const void *data, size_t size)
{
	AUTO_BUFFER struct buffer start = { 0 };
	struct buffer *partial = &client->partial;

	if (client->oversized)
		return;
	if (partial->size + size <= message_max(client) && buffer_append(partial, data, size) == 0)
		return;

	/* The rest is read and dropped, so that the connection can go on. */
	client->oversized = true;
	if (partial->size >= CLIENT_OVERSIZED_KEPT)
		(void)buffer_append(&start, partial->data, CLIENT_OVERSIZED_KEPT);
	buffer_finish(partial);
	*partial = buffer_take(&start);
}

void client_end_message(struct client *client, bool binary)
{
	struct incoming *in = must_alloc(sizeof(*in));

	in->message = buffer_take(&client->partial);
	in->oversized = client->oversized;
	in->request.binary = binary;
	client->oversized = false;
	STAILQ_INSERT_TAIL(&client->inbox, in, link);
	start_calls(client);
}
