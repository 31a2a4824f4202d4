#include "manager/contents.h"

#include "common/own.h"
#include "manager/transfer.h"

/* As base64, this much still fits in a message. */
#define READ_MAX (47 * MIB)

/* A full load of calls of this size still fits in a connection's queue. */
#define SMALL_READ_MAX (512 * KIB)

struct contents {
	struct call *call;
	struct transfer *transfer;
	struct buffer bytes; /* Read so far, or still to be written. */
	uint64_t file_size;

	/* Of a read. A large one waits in line, and then has the client's turn. */
	size_t read_size;
	struct client_stream line;
	bool has_turn;
};

static void leave_line(struct contents *contents)
{
	if (take_ptr(&contents->line.context))
		client_remove_stream(&contents->line);
}

static void on_end(void *context, const struct fault *fault)
{
	AUTO_FREE struct contents *contents = context;
	AUTO_BUFFER struct buffer bytes = buffer_take(&contents->bytes);

	leave_line(contents);
	if (contents->has_turn)
		contents->call->client->reads_large_file = false;
	transfer_free(contents->transfer);
	if (fault)
		call_fail(contents->call, fault);
	else
		call_reply_data(contents->call,
				json_pack("{sI}", "size", (json_int_t)contents->file_size),
				bytes.size > 0 ? bytes.data : (const uint8_t *)"", bytes.size);
}

static void on_readable(void *context)
{
	struct contents *contents = context;
	struct buffer *bytes = &contents->bytes;

	while (buffer_room(bytes) > 0) {
		size_t size = transfer_read(contents->transfer, bytes->data + bytes->size,
					    buffer_room(bytes));
		if (size == 0)
			break;
		bytes->size += size;
	}
}

static void start_reading(struct contents *contents)
{
	struct charge *memory = &contents->call->memory;
	struct fault fault;

	if (!charge_try(memory, memory->amount + contents->read_size) ||
	    buffer_reserve(&contents->bytes, contents->read_size) < 0) {
		(void)budget_refuse_memory(&fault);
		on_end(contents, &fault);
		return;
	}
	on_readable(contents);
}

static void on_client_drained(void *context)
{
	struct contents *contents = context;
	struct client *client = contents->call->client;

	if (client->reads_large_file || client_is_behind(client))
		return;
	leave_line(contents);
	contents->has_turn = client->reads_large_file = true;
	start_reading(contents);
}

static void on_client_gone(void *contents)
{
	on_end(contents, &(struct fault){ FAULT_INTERNAL, "The caller has gone." });
}

/*
 * A client gets large files one at a time, each once it has taken the last. Otherwise its calls in
 * flight could make us hold gigabytes.
 */
static void on_read_open(void *context, const struct transfer_head *head)
{
	struct contents *contents = context;
	struct client *client = contents->call->client;
	struct fault fault;

	contents->file_size = head->file_size;
	contents->read_size = head->size;

	if (head->size > READ_MAX || head->file_size > INT64_MAX) {
		fault_errno(&fault, -EBADMSG, "Cannot take the file from the session");
		on_end(contents, &fault);
	} else if (!client->transport) {
		on_client_gone(contents);
	} else if (head->size <= SMALL_READ_MAX || !client->transport->unread_size) {
		start_reading(contents);
	} else {
		contents->line = (struct client_stream){
			.on_drained = on_client_drained,
			.on_close = on_client_gone,
			.context = contents,
		};
		client_add_stream(client, &contents->line);
		on_client_drained(contents);
	}
}

void contents_read(struct call *call)
{
	static const struct transfer_handler handler = { on_read_open, on_readable, on_end };
	struct contents *contents = must_alloc(sizeof(*contents));
	json_t *params = json_copy(call->params);

	json_object_set_new(params, "max", json_integer(READ_MAX));
	contents->call = call;
	contents->transfer = transfer_new(call->session, TRANSFER_READ, params, &handler, contents);
}

static void on_writable(void *context)
{
	struct contents *contents = context;
	struct buffer *bytes = &contents->bytes;

	buffer_consume(bytes, transfer_write(contents->transfer, bytes->data, bytes->size));
}

static void on_write_open(void *context, const struct transfer_head *head)
{
	(void)head;
	on_writable(context);
}

void contents_write(struct call *call)
{
	static const struct transfer_handler handler = { on_write_open, on_writable, on_end };
	struct contents *contents = must_alloc(sizeof(*contents));
	json_t *params = json_copy(call->params);

	contents->call = call;
	contents->bytes = buffer_take(&call->request.data);
	contents->file_size = contents->bytes.size;
	json_object_set_new(params, "size", json_integer((json_int_t)contents->file_size));
	contents->transfer =
		transfer_new(call->session, TRANSFER_WRITE, params, &handler, contents);
}
