#include "clients/cli/link.h"

#include <sys/param.h>

#include "clients/cli/connection.h"
#include "common/duplex.h"
#include "common/limits.h"
#include "common/own.h"

/* While this much waits for the manager, the socket is not read. */
#define QUEUE_MAX (256 * KIB)

/* Each half is NULL once it has ended. */
struct link {
	struct duplex *socket;
	struct connection *connection;
	bool sending;
	bool ends_whole;
	size_t skip;

	bool failed;
	struct fault fault;
	link_end_fn *on_end;
};

static void update(void *context)
{
	struct link *link = context;

	if (link->socket && link->connection) {
		duplex_pause(link->socket, connection_queued_size(link->connection) >= QUEUE_MAX);
		connection_pause(link->connection, duplex_is_behind(link->socket));
	} else if (link->connection && link->sending) {
		connection_pause(link->connection, false);
	} else if (!link->socket) {
		connection_free(link->connection);
		link->on_end(link->failed ? &link->fault : NULL);
		free(link);
	}
}

static void send_bytes(struct link *link, struct buffer *bytes)
{
	connection_send(link->connection, bytes, true);
	link->sending = true;
	update(link);
}

static void on_socket_data(void *context, const uint8_t *data, size_t size)
{
	struct link *link = context;
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (size == 0 && link->ends_whole)
		duplex_abort(link->socket);
	else if (buffer_append(&bytes, data, size) < 0)
		duplex_close(link->socket);
	else
		send_bytes(link, &bytes);
}

static void on_socket_done(void *context)
{
	struct link *link = context;

	duplex_free(take_ptr(&link->socket));
	update(link);
}

static void on_message(void *context, struct buffer *message, bool binary)
{
	struct link *link = context;
	size_t skipped = MIN(link->skip, message->size);

	(void)binary;
	link->skip -= skipped;
	if (link->socket && (skipped == 0 || skipped < message->size))
		duplex_write(link->socket, message->data + skipped, message->size - skipped);
	update(link);
}

static void on_sent(void *context)
{
	struct link *link = context;

	link->sending = false;
	update(link);
}

static void on_closed(void *context, const struct connection_end *end)
{
	struct link *link = context;

	link->failed = !end->is_normal;
	link->fault = end->fault;
	connection_free(take_ptr(&link->connection));
	if (link->socket)
		duplex_close(link->socket);
	update(link);
}

static struct link *link_new(const struct endpoint *endpoint, const char *route, int fd,
			     link_end_fn *on_end)
{
	static const struct duplex_handler socket_handler = { on_socket_data, update,
							      on_socket_done };
	static const struct connection_handler handler = { on_message, on_sent, on_closed };
	struct link *link = must_alloc(sizeof(*link));

	link->on_end = on_end;
	link->connection = connection_new(endpoint, route, &handler, link);
	link->socket = fd >= 0 ? duplex_new(fd, &socket_handler, link) : NULL;
	return link;
}

void link_start(const struct endpoint *endpoint, const char *route, int fd, link_end_fn *on_end)
{
	struct link *link = link_new(endpoint, route, fd, on_end);

	if (!link->socket)
		send_bytes(link, &(struct buffer){ 0 });
}

void link_resume(const struct endpoint *endpoint, const char *route, int fd,
		 struct link_prelude prelude, link_end_fn *on_end)
{
	struct link *link = link_new(endpoint, route, fd, on_end);
	AUTO_BUFFER struct buffer bytes = { 0 };

	link->ends_whole = true;
	link->skip = prelude.heard_size;
	if (buffer_append_text(&bytes, prelude.said) < 0 && link->socket)
		duplex_abort(link->socket);
	send_bytes(link, &bytes);
}
