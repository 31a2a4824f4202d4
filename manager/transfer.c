#include "manager/transfer.h"

#include <sys/param.h>
#include <sys/socket.h>

#include "common/own.h"
#include "manager/forward.h"

/* Room for several pieces, so that both ends can work at once. The kernel may grant less. */
#define SEND_BUFFER_SIZE (512 * KIB)

#define STALL_MS (TRANSFER_STALL_S * UINT64_C(1000))

struct transfer {
	struct session *session;
	enum transfer_direction direction;
	const struct transfer_handler *handler; /* NULL once it has ended. */
	void *context;

	/* The owner, and the guest's or the keeper's answer while it is due. */
	unsigned int references;

	int fd;
	struct watch *watch;
	bool is_open;
	uint64_t unread_size;

	/* Ends it, with this fault unless all has been read. It is put off whenever bytes move. */
	struct timer *deadline;
	struct fault fault;
};

static void release(struct transfer *transfer)
{
	if (--transfer->references > 0)
		return;
	session_release(transfer->session);
	free(transfer);
}

static void stop(struct transfer *transfer)
{
	if (transfer->handler)
		use_end(transfer->session);
	transfer->handler = NULL;
	timer_free(take_ptr(&transfer->deadline));
	watch_free(take_ptr(&transfer->watch));
	close_fd(&transfer->fd);
}

void transfer_free(struct transfer *transfer)
{
	if (!transfer)
		return;
	stop(transfer);
	release(transfer);
}

static void end(struct transfer *transfer, const struct fault *fault)
{
	const struct transfer_handler *handler = transfer->handler;

	stop(transfer);
	if (handler)
		handler->on_end(transfer->context, fault);
}

static bool is_all_read(const struct transfer *transfer)
{
	return transfer->direction == TRANSFER_READ && transfer->is_open &&
	       transfer->unread_size == 0;
}

static bool was_paused(const struct session *session)
{
	if (session->state != SESSION_RUNNING)
		return false;
	return session->is_paused ||
	       (session->resumed_ms > 0 && loop_now_ms() - session->resumed_ms < STALL_MS);
}

static void on_deadline(void *context)
{
	struct transfer *transfer = context;
	struct fault fault = transfer->fault;

	if (is_all_read(transfer))
		end(transfer, NULL);
	else if (fault.kind == FAULT_TIMEOUT && was_paused(transfer->session))
		timer_start(transfer->deadline, STALL_MS);
	else
		end(transfer, &fault);
}

static void note_progress(struct transfer *transfer)
{
	timer_start(transfer->deadline, is_all_read(transfer) ? 0 : STALL_MS);
}

size_t transfer_read(struct transfer *transfer, void *data, size_t size)
{
	size = MIN(size, transfer->unread_size);
	if (!transfer->handler || size == 0)
		return 0;

	ssize_t n = recv(transfer->fd, data, size, 0);
	if (n <= 0) {
		/* At an early end the guest's answer says why. */
		watch_set(transfer->watch, n < 0 && errno == EAGAIN ? WATCH_READ : 0);
		return 0;
	}
	transfer->unread_size -= (uint64_t)n;
	note_progress(transfer);
	return (size_t)n;
}

size_t transfer_write(struct transfer *transfer, const void *data, size_t size)
{
	if (!transfer->is_open || !transfer->handler || size == 0)
		return 0;

	ssize_t n = send(transfer->fd, data, size, MSG_NOSIGNAL);
	if (n < 0 && errno != EAGAIN)
		return 0;
	if (n < (ssize_t)size)
		watch_set(transfer->watch, WATCH_WRITE);
	if (n > 0)
		note_progress(transfer);
	return (size_t)MAX(n, 0);
}

/* The head is written in one go, so a part of one counts as none. */
static void receive_head(struct transfer *transfer)
{
	struct transfer_head head;

	if (recv(transfer->fd, &head, sizeof(head), 0) != sizeof(head))
		return;
	transfer->is_open = true;
	transfer->unread_size = head.size;
	note_progress(transfer);
	transfer->handler->on_open(transfer->context, &head);
}

static void on_socket_ready(void *context, int events)
{
	struct transfer *transfer = context;

	(void)events;
	watch_set(transfer->watch, 0);
	if (transfer->is_open)
		transfer->handler->on_ready(transfer->context);
	else
		receive_head(transfer);
}

static void on_explained(void *context, const struct fault *fault)
{
	end(context, fault);
	release(context);
}

/* A read goes on after a good answer, since the socket may still hold the last of the file. */
static void on_answer(struct peer_answer *answer, void *context)
{
	struct transfer *transfer = context;

	if (answer->fault && transfer->handler) {
		forward_explain(transfer->session, answer->fault, on_explained, transfer);
		return;
	}
	if (transfer->direction == TRANSFER_WRITE)
		end(transfer, NULL);
	release(transfer);
}

/* Returns the guest's end. */
static int open_socket(struct transfer *transfer)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;

	AUTO_CLOSE int theirs = pair[1];
	transfer->fd = pair[0];
	setsockopt(pair[transfer->direction == TRANSFER_READ], SOL_SOCKET, SO_SNDBUF,
		   &(int){ SEND_BUFFER_SIZE }, sizeof(int));
	transfer->watch = watch_new(transfer->fd, WATCH_READ, on_socket_ready, transfer);
	return transfer->watch ? take_fd(&theirs) : -ENOMEM;
}

static int ask_guest(struct transfer *transfer, json_t *params)
{
	AUTO_JSON json_t *owned = params;

	AUTO_CLOSE int fd = open_socket(transfer);
	if (fd < 0)
		return fault_errno(&transfer->fault, fd, "Cannot make a socket for the transfer");

	const struct peer_request request = {
		.method = transfer->direction == TRANSFER_READ ? "file.read" : "file.write",
		.params = take_ptr(&owned),
		.fd = &fd,
		.on_answer = on_answer,
		.context = transfer,
	};
	return session_ask(transfer->session, WORKER_GUEST, &request, &transfer->fault);
}

struct transfer *transfer_new(struct session *session, enum transfer_direction direction,
			      json_t *params, const struct transfer_handler *handler, void *context)
{
	struct transfer *transfer = must_alloc(sizeof(*transfer));

	transfer->session = session_hold(session);
	use_begin(session);
	transfer->direction = direction;
	transfer->handler = handler;
	transfer->context = context;
	transfer->references = 1;
	transfer->fd = -1;
	transfer->deadline = timer_new(on_deadline, transfer);

	if (ask_guest(transfer, params) < 0) {
		timer_start(transfer->deadline, 0);
		return transfer;
	}
	transfer->references++;
	fault_format(&transfer->fault, FAULT_TIMEOUT,
		     "The transfer was given up, because no byte moved for %d seconds.",
		     TRANSFER_STALL_S);
	note_progress(transfer);
	return transfer;
}
