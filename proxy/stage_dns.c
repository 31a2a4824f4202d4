#include "proxy/cursor.h"
#include "proxy/dns.h"
#include "proxy/stages.h"

#define LENGTH_SIZE 2

static int answer(struct connection *connection, struct cursor query)
{
	uint8_t framed[LENGTH_SIZE + DNS_MESSAGE_MAX];

	size_t size = dns_answer(&connection->proxy->names, loop_now_ms(), query.data, query.size,
				 framed + LENGTH_SIZE);
	if (size == 0)
		return -EBADMSG;

	framed[0] = (uint8_t)(size >> 8);
	framed[1] = (uint8_t)size;
	return buffer_append(&connection->client.output, framed, LENGTH_SIZE + size);
}

static int advance(struct connection *connection)
{
	struct side *client = &connection->client;
	struct cursor input = { .data = client->input.data, .size = client->input.size };

	int r = side_flush(client);
	if (r <= 0)
		return r;

	size_t size = cursor_number(&input, LENGTH_SIZE);
	if (size > DNS_MESSAGE_MAX)
		return -EMSGSIZE;

	struct cursor query = cursor_take(&input, size);
	if (query.overrun)
		return client->ended ? STAGE_DONE : side_read(client);

	r = answer(connection, query);
	if (r < 0)
		return r;
	buffer_consume(&client->input, LENGTH_SIZE + size);
	connection_set_deadline(connection, HANDSHAKE_TIMEOUT_MS);
	return STAGE_AGAIN;
}

const struct stage stage_dns = { .advance = advance };
