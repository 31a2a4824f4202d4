#include "session/guest/roster.h"

#include <sys/param.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/reader.h"

#define RUNNING_MAX 256
#define WAITERS_MAX 256

/* Of the processes that have ended, the latest are remembered, and fewer with their output. */
#define ENDED_MAX 256
#define ENDED_OUTPUT_MAX (32 * MIB)

#define TITLE_SIZE_MAX 200

struct entry {
	TAILQ_ENTRY(entry) link;
	json_int_t number;
	struct process *process;
	struct peer_call *start_call; /* Until the program runs. */
	struct peer_call *await_call; /* The manager's, for the event of its end. */
	LIST_HEAD(, waiter) waiters;

	json_t *title;
	double started_at;
	size_t max_output;
	bool as_base64;
};

struct waiter {
	LIST_ENTRY(waiter) link;
	struct entry *entry;
	struct peer_call *call;
	struct timer *timer;
};

/* An entry goes to the front when it starts, and again when it ends. */
static TAILQ_HEAD(, entry) entries = TAILQ_HEAD_INITIALIZER(entries);
static json_int_t last_number;
static size_t running_count;
static size_t waiter_count;

static void entry_free(struct entry *entry)
{
	TAILQ_REMOVE(&entries, entry, link);
	process_free(entry->process);
	json_decref(entry->title);
	free(entry);
}

static void forget_oldest(void)
{
	size_t count = 0, cost = 0;

	for (struct entry *entry = TAILQ_FIRST(&entries), *next; entry; entry = next) {
		struct backlog *backlog = &entry->process->backlog;

		next = TAILQ_NEXT(entry, link);
		if (entry->process->state != PROCESS_ENDED)
			continue;
		count++;
		cost += backlog->cost;
		if (!LIST_EMPTY(&backlog->cursors))
			continue;
		if (count > ENDED_MAX)
			entry_free(entry);
		else if (cost > ENDED_OUTPUT_MAX)
			backlog_forget(backlog);
	}
}

static json_t *describe_state(const struct process *process)
{
	json_t *state = json_pack("{sb sb}", "running", process->state != PROCESS_ENDED,
				  "timed_out", process->outcome.timed_out);

	if (process->state == PROCESS_ENDED)
		json_object_set_new(state, "exit_code", json_integer(process->outcome.exit_code));
	return state;
}

/* The end of each stream, one after the other. Returns whether there was more, or an error. */
static int gather_output(const struct entry *entry, struct buffer *out, size_t *ret_stdout_size)
{
	struct backlog *backlog = &entry->process->backlog;
	AUTO_BUFFER struct buffer err = { 0 };
	AUTO_BUFFER struct buffer piece = { 0 };
	struct backlog_cursor cursor;
	int stream, r = 0;

	backlog_open(backlog, &cursor);
	while (r == 0 && (stream = backlog_read(&cursor, SIZE_MAX, &piece)) != -EAGAIN) {
		r = stream < 0 ? stream
			       : buffer_append(stream == STREAM_STDOUT ? out : &err, piece.data,
					       piece.size);
		buffer_consume(&piece, piece.size);
	}
	backlog_close(&cursor);

	bool truncated = backlog->dropped > 0 || MAX(out->size, err.size) > entry->max_output;
	buffer_consume(out, out->size - MIN(out->size, entry->max_output));
	buffer_consume(&err, err.size - MIN(err.size, entry->max_output));
	*ret_stdout_size = out->size;
	return r ?: buffer_append(out, err.data, err.size) ?: truncated;
}

static void answer_wait(const struct entry *entry, struct peer_call *call)
{
	AUTO_BUFFER struct buffer output = { 0 };
	size_t stdout_size;

	int truncated = gather_output(entry, &output, &stdout_size);
	if (truncated < 0) {
		peer_fail(call, FAULT_CAPACITY, "There is no memory for the process's output.");
		return;
	}

	json_t *result = describe_state(entry->process);
	json_object_update_new(result, json_pack("{sb sI ss}", "truncated", truncated,
						 "stdout_size", (json_int_t)stdout_size, "encoding",
						 entry->as_base64 ? "base64" : "text"));
	peer_reply_data(call, result, output.data, output.size);
}

static void waiter_free(struct waiter *waiter)
{
	LIST_REMOVE(waiter, link);
	timer_free(waiter->timer);
	waiter_count--;
	free(waiter);
}

static void end_wait(void *context)
{
	struct waiter *waiter = context;

	answer_wait(waiter->entry, waiter->call);
	waiter_free(waiter);
}

/* Drops the wait with that number, or 0 for none, and all those of managers that have gone. */
static void drop_waits(json_int_t number)
{
	struct entry *entry;

	TAILQ_FOREACH(entry, &entries, link) {
		for (struct waiter *waiter = LIST_FIRST(&entry->waiters), *next; waiter;
		     waiter = next) {
			next = LIST_NEXT(waiter, link);
			if (peer_is_open(waiter->call->peer) &&
			    field_integer(waiter->call->params, "wait") != number)
				continue;
			peer_fail(waiter->call, FAULT_TIMEOUT, "The caller has gone.");
			waiter_free(waiter);
		}
	}
}

static void on_change(const struct fault *fault, void *context)
{
	struct entry *entry = context;
	const struct process *process = entry->process;

	if (process->state == PROCESS_ENDED)
		running_count--;
	if (fault && entry->start_call) {
		peer_fail_with(entry->start_call, fault);
		reader_close_all(process);
		entry_free(entry);
		return;
	}
	if (entry->start_call && process->state != PROCESS_STARTING)
		peer_reply(take_ptr(&entry->start_call),
			   json_pack("{sI}", "process", entry->number));
	reader_serve_all(process);
	if (process->state != PROCESS_ENDED)
		return;

	if (entry->await_call)
		peer_reply(take_ptr(&entry->await_call), describe_state(process));
	for (struct waiter *waiter = LIST_FIRST(&entry->waiters), *next; waiter; waiter = next) {
		next = LIST_NEXT(waiter, link);
		end_wait(waiter);
	}
	TAILQ_REMOVE(&entries, entry, link);
	TAILQ_INSERT_HEAD(&entries, entry, link);
	forget_oldest();
}

static json_t *make_title(const json_t *params)
{
	const json_t *argv = json_object_get(params, "argv");
	AUTO_BUFFER struct buffer title = { 0 };

	(void)buffer_append_text(&title, field_text(params, "command") ?: "");
	for (size_t i = 0; i < json_array_size(argv) && title.size < TITLE_SIZE_MAX; i++)
		(void)buffer_printf(&title, "%s%s", i > 0 ? " " : "",
				    json_string_value(json_array_get(argv, i)));
	return text_to_json(title.data, MIN(title.size, TITLE_SIZE_MAX));
}

void roster_on_start(struct peer_call *call, void *context)
{
	AUTO_FREE struct entry *entry = must_alloc(sizeof(*entry));
	struct fault fault;

	(void)context;
	if (running_count == RUNNING_MAX) {
		peer_fail(call, FAULT_CAPACITY,
			  "The session has %d long-running processes already: end one.",
			  RUNNING_MAX);
		return;
	}
	if (reader_check(call, &fault) < 0 ||
	    process_start(call, on_change, entry, &entry->process, &fault) < 0) {
		peer_fail_with(call, &fault);
		return;
	}
	entry->number = ++last_number;
	entry->start_call = call;
	entry->title = make_title(call->params);
	entry->started_at = loop_wall_time();
	entry->max_output = (size_t)field_integer(call->params, "max_output");
	entry->as_base64 = text_equal(field_text(call->params, "encoding"), "base64");
	reader_open(call, entry->process);

	struct entry *listed = take_ptr(&entry);
	TAILQ_INSERT_HEAD(&entries, listed, link);
	running_count++;
}

/* Fails the call and returns NULL if there is none. */
static struct entry *find(struct peer_call *call)
{
	json_int_t number = field_integer(call->params, "process");
	struct entry *entry;

	TAILQ_FOREACH(entry, &entries, link)
		if (entry->number == number && !entry->start_call)
			return entry;
	peer_fail(call, FAULT_NOT_FOUND,
		  "There is no process %lld, or it ended long ago; exec.list names them all.",
		  number);
	return NULL;
}

void roster_on_attach(struct peer_call *call, void *context)
{
	struct entry *entry = find(call);
	struct fault fault;

	(void)context;
	if (!entry)
		return;
	if (reader_check(call, &fault) < 0) {
		peer_fail_with(call, &fault);
		return;
	}
	reader_open(call, entry->process);
	peer_reply(call, json_pack("{sI sb sI}", "process", entry->number, "pty",
				   entry->process->has_terminal, "dropped",
				   (json_int_t)entry->process->backlog.dropped));
}

void roster_on_write(struct peer_call *call, void *context)
{
	struct entry *entry = find(call);

	(void)context;
	if (entry)
		process_write(entry->process, call);
}

void roster_on_signal(struct peer_call *call, void *context)
{
	struct entry *entry = find(call);

	(void)context;
	if (!entry)
		return;
	process_signal(entry->process, (int)field_integer(call->params, "signal"));
	peer_reply(call, NULL);
}

void roster_on_resize(struct peer_call *call, void *context)
{
	struct entry *entry = find(call);
	struct fault fault;

	(void)context;
	if (!entry)
		return;
	if (process_resize(entry->process, (int)field_integer(call->params, "cols"),
			   (int)field_integer(call->params, "rows"), &fault) < 0)
		peer_fail_with(call, &fault);
	else
		peer_reply(call, NULL);
}

void roster_on_wait(struct peer_call *call, void *context)
{
	double timeout_s = field_number(call->params, "timeout_s");
	struct entry *entry = find(call);

	(void)context;
	if (!entry)
		return;
	if (entry->process->state == PROCESS_ENDED || timeout_s <= 0) {
		answer_wait(entry, call);
		return;
	}
	drop_waits(0);
	if (waiter_count == WAITERS_MAX) {
		peer_fail(call, FAULT_CAPACITY,
			  "%d calls are waiting for the session's processes already.", WAITERS_MAX);
		return;
	}

	struct waiter *waiter = must_alloc(sizeof(*waiter));
	*waiter = (struct waiter){ .entry = entry, .call = call };
	waiter->timer = timer_new(end_wait, waiter);
	timer_start(waiter->timer, (uint64_t)(timeout_s * 1000));
	LIST_INSERT_HEAD(&entry->waiters, waiter, link);
	waiter_count++;
}

void roster_on_abandon(struct peer_call *call, void *context)
{
	(void)context;
	drop_waits(field_integer(call->params, "wait"));
	peer_reply(call, NULL);
}

void roster_on_await(struct peer_call *call, void *context)
{
	struct entry *entry = find(call);

	(void)context;
	if (!entry)
		return;
	if (entry->process->state == PROCESS_ENDED)
		peer_reply(call, describe_state(entry->process));
	else if (entry->await_call)
		peer_fail(call, FAULT_CAPACITY, "That process is awaited already.");
	else
		entry->await_call = call;
}

void roster_on_list(struct peer_call *call, void *context)
{
	json_t *list = json_array();
	const struct entry *entry;

	(void)context;
	TAILQ_FOREACH(entry, &entries, link) {
		if (entry->start_call)
			continue;

		json_t *item = json_pack("{sI sO sb sf}", "process", entry->number, "command",
					 entry->title, "pty", entry->process->has_terminal,
					 "started_at", entry->started_at);
		size_t at = 0;

		json_object_update_new(item, describe_state(entry->process));
		while (at < json_array_size(list) &&
		       field_integer(json_array_get(list, at), "process") < entry->number)
			at++;
		json_array_insert_new(list, at, item);
	}
	peer_reply(call, json_pack("{so}", "processes", list));
}
