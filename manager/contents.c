#include "manager/contents.h"

#include "common/own.h"
#include "manager/transfer.h"

/* As base64, this much still fits in a message. */
#define READ_MAX (47 * MIB)

struct contents {
	struct call *call;
	struct transfer *transfer;
	struct buffer bytes; /* Read so far, or still to be written. */
	uint64_t file_size;
};

static void on_end(void *context, const struct fault *fault)
{
	AUTO_FREE struct contents *contents = context;
	AUTO_BUFFER struct buffer bytes = buffer_take(&contents->bytes);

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

static void on_read_open(void *context, const struct transfer_head *head)
{
	struct contents *contents = context;
	struct fault fault;

	int r = head->size > READ_MAX || head->file_size > INT64_MAX
			? -EBADMSG
			: buffer_reserve(&contents->bytes, head->size);
	if (r < 0) {
		fault_errno(&fault, r, "Cannot take the file from the session");
		on_end(contents, &fault);
		return;
	}
	contents->file_size = head->file_size;
	on_readable(contents);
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
