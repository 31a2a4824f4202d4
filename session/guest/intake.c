#include "session/guest/intake.h"

#include <sys/queue.h>

#include "common/buffer.h"
#include "common/limits.h"
#include "common/loop.h"
#include "common/own.h"

/* A writer is answered once no more than this is queued. */
#define QUEUED_LOW MIB

/* For all processes together. */
#define QUEUED_MAX (256 * MIB)
#define WRITERS_MAX 256

#define CLOSED_MESSAGE "The process's standard input is closed."

struct writer {
	STAILQ_ENTRY(writer) link;
	struct peer_call *call;
};

struct intake {
	int fd;
	struct watch *watch; /* NULL once closed. */
	struct buffer queue;
	bool ending;
	STAILQ_HEAD(, writer) writers;
};

static size_t queued_size;
static size_t writer_count;

static void answer_writers(struct intake *intake, bool taken)
{
	while (!STAILQ_EMPTY(&intake->writers)) {
		AUTO_FREE struct writer *writer = STAILQ_FIRST(&intake->writers);

		STAILQ_REMOVE_HEAD(&intake->writers, link);
		writer_count--;
		if (taken)
			peer_reply(writer->call, NULL);
		else
			peer_fail(writer->call, FAULT_INVALID_PARAMS, CLOSED_MESSAGE);
	}
}

static void shut(struct intake *intake)
{
	watch_free(take_ptr(&intake->watch));
	close_fd(&intake->fd);
	queued_size -= intake->queue.size;
	buffer_finish(&intake->queue);
	answer_writers(intake, false);
}

static void flush(struct intake *intake)
{
	struct buffer *queue = &intake->queue;

	ssize_t n = queue->size > 0 ? write(intake->fd, queue->data, queue->size) : 0;
	if (n < 0 && errno != EAGAIN) {
		shut(intake);
		return;
	}
	if (n > 0) {
		buffer_consume(queue, (size_t)n);
		queued_size -= (size_t)n;
	}
	if (queue->size <= QUEUED_LOW)
		answer_writers(intake, true);
	if (queue->size == 0)
		buffer_finish(queue);

	if (queue->size == 0 && intake->ending)
		shut(intake);
	else
		watch_set(intake->watch, queue->size > 0 ? WATCH_WRITE : 0);
}

static void on_writable(void *intake, int events)
{
	(void)events;
	flush(intake);
}

struct intake *intake_new(int fd)
{
	AUTO_CLOSE int owned_fd = fd;
	AUTO_FREE struct intake *intake = must_alloc(sizeof(*intake));

	STAILQ_INIT(&intake->writers);
	intake->watch = watch_new(fd, 0, on_writable, intake);
	if (!intake->watch)
		return NULL;
	intake->fd = take_fd(&owned_fd);
	return take_ptr(&intake);
}

void intake_free(struct intake *intake)
{
	if (intake)
		shut(intake);
	free(intake);
}

int intake_add(struct intake *intake, const void *data, size_t size, struct fault *fault)
{
	if (size == 0)
		return 0;
	if (!intake->watch || intake->ending)
		return fault_set(fault, FAULT_INVALID_PARAMS, CLOSED_MESSAGE);

	bool must_wait = intake->queue.size + size > QUEUED_LOW;
	if ((must_wait && (writer_count == WRITERS_MAX || queued_size + size > QUEUED_MAX)) ||
	    buffer_append(&intake->queue, data, size) < 0)
		return fault_set(fault, FAULT_CAPACITY,
				 "Too much input is waiting to be read: wait for the answer to an "
				 "earlier write.");
	queued_size += size;
	flush(intake);
	return 0;
}

void intake_add_call(struct intake *intake, struct peer_call *call)
{
	struct fault fault;

	if (intake_add(intake, call->data, call->size, &fault) < 0) {
		peer_fail_with(call, &fault);
	} else if (call->size > 0 && !intake->watch) {
		peer_fail(call, FAULT_INVALID_PARAMS, CLOSED_MESSAGE);
	} else if (call->size == 0 || intake->queue.size <= QUEUED_LOW) {
		peer_reply(call, NULL);
	} else {
		struct writer *writer = must_alloc(sizeof(*writer));

		writer->call = call;
		STAILQ_INSERT_TAIL(&intake->writers, writer, link);
		writer_count++;
	}
}

void intake_end(struct intake *intake)
{
	intake->ending = true;
	if (intake->watch)
		flush(intake);
}
