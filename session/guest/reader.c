#include "session/guest/reader.h"

#include "common/field.h"
#include "common/own.h"

#define READERS_MAX 256

/* An answer is this large or, by one read of a pipe, larger. */
#define ANSWER_SIZE (128 * KIB)

struct reader {
	const struct peer *peer; /* NULL for a free place. */
	json_int_t number;
	struct process *process;
	struct backlog_cursor cursor;
	struct peer_call *call; /* A reader.take that waits. */
};

static struct reader readers[READERS_MAX];

static struct reader *find(const struct peer *peer, json_int_t number)
{
	for (size_t i = 0; i < READERS_MAX; i++)
		if (readers[i].peer == peer && readers[i].number == number)
			return &readers[i];
	return NULL;
}

int reader_check(const struct peer_call *call, struct fault *fault)
{
	if (!field_exists(call->params, "reader") || find(NULL, 0))
		return 0;
	return fault_set(fault, FAULT_CAPACITY,
			 "The session's processes have %d readers already: detach one.",
			 READERS_MAX);
}

void reader_open(const struct peer_call *call, struct process *process)
{
	if (!field_exists(call->params, "reader"))
		return;

	struct reader *reader = find(NULL, 0);
	reader->peer = call->peer;
	reader->number = field_integer(call->params, "reader");
	reader->process = process;
	backlog_open(&process->backlog, &reader->cursor);
}

static void reader_close(struct reader *reader)
{
	if (reader->call)
		peer_fail(reader->call, FAULT_NOT_FOUND, "The reader has been closed.");
	backlog_close(&reader->cursor);
	process_resume(reader->process);
	*reader = (struct reader){ 0 };
}

static void serve(struct reader *reader)
{
	AUTO_BUFFER struct buffer output = { 0 };
	struct process *process = reader->process;

	int stream = backlog_read(&reader->cursor, ANSWER_SIZE, &output);
	if (stream >= 0) {
		json_t *result =
			json_pack("{ss}", "stream", stream == STREAM_STDOUT ? "stdout" : "stderr");
		peer_reply_data(take_ptr(&reader->call), result, output.data, output.size);
		process_resume(process);
	} else if (stream != -EAGAIN) {
		peer_fail(take_ptr(&reader->call), FAULT_INTERNAL,
			  "There is no memory for the process's output.");
	} else if (process->state == PROCESS_ENDED) {
		peer_reply(take_ptr(&reader->call),
			   json_pack("{si sb}", "exit_code", process->outcome.exit_code,
				     "timed_out", process->outcome.timed_out));
	}
}

void reader_serve_all(const struct process *process)
{
	for (size_t i = 0; i < READERS_MAX; i++)
		if (readers[i].process == process && readers[i].call)
			serve(&readers[i]);
}

void reader_close_all(const struct process *process)
{
	for (size_t i = 0; i < READERS_MAX; i++)
		if (readers[i].process == process)
			reader_close(&readers[i]);
}

void reader_on_take(struct peer_call *call, void *context)
{
	struct reader *reader = find(call->peer, field_integer(call->params, "reader"));

	(void)context;
	if (!reader || reader->call) {
		peer_fail(call, FAULT_NOT_FOUND, "There is no such reader, or it is waiting.");
		return;
	}
	reader->call = call;
	serve(reader);
}

void reader_on_close(struct peer_call *call, void *context)
{
	struct reader *reader = find(call->peer, field_integer(call->params, "reader"));

	(void)context;
	if (reader)
		reader_close(reader);
	peer_reply(call, NULL);
}

void reader_on_hangup(struct peer *peer, void *context)
{
	(void)context;
	for (size_t i = 0; i < READERS_MAX; i++)
		if (readers[i].peer == peer)
			reader_close(&readers[i]);
}
