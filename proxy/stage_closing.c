#include "proxy/stages.h"

#define CLOSING_TIMEOUT_MS 5000

static void init(struct connection *connection)
{
	connection_hang_up(connection);
	connection_set_deadline(connection, CLOSING_TIMEOUT_MS);
}

static int advance(struct connection *connection)
{
	struct side *client = &connection->client;

	int r = side_flush(client);
	if (r <= 0)
		return r;
	side_shut(client);

	/* Closing with bytes unread sends a reset, which can overtake the answer. */
	buffer_consume(&client->input, client->input.size);
	return client->ended ? STAGE_DONE : side_read(client);
}

const struct stage stage_closing = { .init = init, .advance = advance };
