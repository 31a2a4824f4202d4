#include "display/xlink.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>

#include "common/loop.h"
#include "common/own.h"

/* A healthy server answers within milliseconds. */
#define ANSWER_TIMEOUT_S 5

/* How long a need waits for a server that is being restarted, and how often it looks. */
#define APPEAR_TIMEOUT_MS 3000
#define APPEAR_RETRY_MS 50

#define WAITERS_MAX 1024

/* After so many events the rest of the loop gets a turn. */
#define EVENTS_PER_TURN 1024

struct waiter {
	STAILQ_ENTRY(waiter) next;
	xlink_ready_fn *on_ready;
	void *context;
};

STAILQ_HEAD(waiters, waiter);

struct xlink {
	struct peer *keeper;
	SLIST_HEAD(, xlink_listener) listeners;

	/* While there are waiters, either the keeper is being asked or retry is running. */
	struct waiters waiters;
	size_t waiter_count;
	struct timer *retry;
	uint64_t give_up_at_ms;

	xcb_connection_t *connection; /* NULL while closed. */
	struct xsetup setup;
	bool size_is_wrong;
	struct watch *watch;
	struct timer *more_events;
};

/* For the signal handler. */
static volatile sig_atomic_t server_fd = -1;
static volatile sig_atomic_t seconds_left;
static volatile sig_atomic_t deadline_passed;

/*
 * libxcb has no timeouts and retries after a signal, but it does give up on a dead socket. Seconds
 * are counted one by one, so that a pause of the session, however long, takes only one.
 */
static void on_alarm(int number)
{
	int saved = errno;

	(void)number;
	if (--seconds_left > 0) {
		alarm(1);
		return;
	}
	deadline_passed = true;
	shutdown(server_fd, SHUT_RDWR);
	errno = saved;
}

xcb_connection_t *xlink_connection(const struct xlink *link)
{
	return link->connection;
}

const struct xsetup *xlink_setup(const struct xlink *link)
{
	return &link->setup;
}

void xlink_listen(struct xlink *link, struct xlink_listener *listener)
{
	SLIST_INSERT_HEAD(&link->listeners, listener, next);
}

void xlink_enter(struct xlink *link)
{
	(void)link;
	seconds_left = ANSWER_TIMEOUT_S;
	alarm(1);
}

int xlink_sync(struct xlink *link)
{
	xcb_connection_t *x = link->connection;
	AUTO_FREE void *reply = xcb_get_input_focus_reply(x, xcb_get_input_focus(x), NULL);

	return reply ? 0 : -EPROTO;
}

int xlink_require(struct xlink *link, xcb_extension_t *extension)
{
	const xcb_query_extension_reply_t *reply =
		xcb_get_extension_data(link->connection, extension);

	return reply && reply->present ? reply->first_event : -EPROTO;
}

static void follow_size(struct xlink *link, const xcb_configure_notify_event_t *event)
{
	if (event->window != link->setup.root)
		return;
	if (!xsetup_size_is_valid(event->width, event->height)) {
		link->size_is_wrong = true;
		return;
	}
	link->setup.width = event->width;
	link->setup.height = event->height;
}

void xlink_dispatch(struct xlink *link)
{
	for (int i = 0; i < EVENTS_PER_TURN; i++) {
		AUTO_FREE xcb_generic_event_t *event = xcb_poll_for_event(link->connection);
		if (!event)
			return;

		if (event->response_type == XCB_CONFIGURE_NOTIFY)
			follow_size(link, (const xcb_configure_notify_event_t *)event);

		struct xlink_listener *listener;
		SLIST_FOREACH(listener, &link->listeners, next)
			if (listener->on_event)
				listener->on_event(event, listener->context);
	}

	/* Events that libxcb has already read do not make the socket readable. */
	timer_start(link->more_events, 0);
}

void xlink_tell_motion(struct xlink *link)
{
	struct xlink_listener *listener;

	SLIST_FOREACH(listener, &link->listeners, next)
		if (listener->on_motion)
			listener->on_motion(listener->context);
}

static void close_link(struct xlink *link)
{
	timer_stop(link->more_events);
	watch_free(take_ptr(&link->watch));
	server_fd = -1;
	xcb_disconnect(take_ptr(&link->connection));

	struct xlink_listener *listener;
	SLIST_FOREACH(listener, &link->listeners, next)
		if (listener->on_close)
			listener->on_close(listener->context);
}

int xlink_leave(struct xlink *link, int status, struct fault *fault)
{
	if (status != -EPROTO) {
		xcb_flush(link->connection);
		xlink_dispatch(link);
	}
	alarm(0);

	bool is_gone = xcb_connection_has_error(link->connection) != 0;
	if (status != -EPROTO && !is_gone && !deadline_passed && !link->size_is_wrong)
		return status;

	close_link(link);
	if (deadline_passed)
		return fault_set(fault, FAULT_TIMEOUT,
				 "The session's X server did not answer within %d seconds.",
				 ANSWER_TIMEOUT_S);
	if (is_gone)
		return fault_set(fault, FAULT_INTERNAL,
				 "The session's X server closed the connection; try again.");
	return fault_set(fault, FAULT_INTERNAL,
			 "The session's X server gave an answer that is malformed or unsupported.");
}

static void on_events(void *context)
{
	struct fault unreported; /* Whoever needs the server next connects again. */

	xlink_enter(context);
	(void)xlink_leave(context, 0, &unreported);
}

static void on_readable(void *context, int events)
{
	(void)events;
	on_events(context);
}

/*
 * Takes fd. If the server refuses us, libxcb 1.15 writes its reason to standard error as it came,
 * and that is the operator's log. So for the moment standard error is the same as standard input.
 */
static xcb_connection_t *connect_quietly(int fd)
{
	AUTO_CLOSE int log_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);

	if (log_fd >= 0)
		dup2(STDIN_FILENO, STDERR_FILENO);
	xcb_connection_t *connection = xcb_connect_to_fd(fd, NULL);
	if (log_fd >= 0)
		dup2(log_fd, STDERR_FILENO);
	return connection;
}

static int prepare(struct xlink *link)
{
	/* The first tells of a resize, and the second brings what clients send to the root. */
	const uint32_t events =
		XCB_EVENT_MASK_STRUCTURE_NOTIFY | XCB_EVENT_MASK_SUBSTRUCTURE_NOTIFY;

	if (xcb_connection_has_error(link->connection) ||
	    xsetup_parse(xcb_get_setup(link->connection), &link->setup) < 0)
		return -EPROTO;
	xcb_change_window_attributes(link->connection, link->setup.root, XCB_CW_EVENT_MASK,
				     &events);

	struct xlink_listener *listener;
	SLIST_FOREACH(listener, &link->listeners, next)
		if (listener->on_open && listener->on_open(listener->context) < 0)
			return -EPROTO;

	link->watch = watch_new(server_fd, WATCH_READ, on_readable, link);
	return link->watch ? 0 : -EPROTO;
}

/* Takes fd. */
static int open_link(struct xlink *link, int fd, struct fault *fault)
{
	server_fd = fd;
	deadline_passed = false;
	link->size_is_wrong = false;

	xlink_enter(link);
	link->connection = connect_quietly(fd);
	return xlink_leave(link, prepare(link), fault);
}

/* One waiter may lose the link for those after it, and may at once wait again. */
static void tell_waiters(struct xlink *link, const struct fault *fault)
{
	struct waiters waiters = STAILQ_HEAD_INITIALIZER(waiters);

	STAILQ_CONCAT(&waiters, &link->waiters);
	link->waiter_count = 0;

	while (!STAILQ_EMPTY(&waiters)) {
		AUTO_FREE struct waiter *waiter = STAILQ_FIRST(&waiters);

		STAILQ_REMOVE_HEAD(&waiters, next);
		waiter->on_ready(link->connection ? NULL : fault, waiter->context);
	}
}

static void on_keeper_answer(struct peer_answer *answer, void *context)
{
	struct xlink *link = context;
	struct fault fault;

	fault_format(&fault, FAULT_INTERNAL, "The session's X server is not running.");

	/* A new server is refused at first: it is larger than any screen until the guest shrinks
	 * it. */
	if (answer->fd >= 0)
		(void)open_link(link, take_fd(&answer->fd), &fault);

	if (answer->fault && answer->fault->kind != FAULT_NOT_FOUND) {
		fault = *answer->fault;
	} else if (!link->connection && loop_now_ms() < link->give_up_at_ms) {
		timer_start(link->retry, APPEAR_RETRY_MS);
		return;
	}
	tell_waiters(link, &fault);
}

static void ask_keeper(void *context)
{
	struct xlink *link = context;
	const struct peer_request request = {
		.method = "x.connect",
		.on_answer = on_keeper_answer,
		.context = link,
	};

	peer_ask(link->keeper, &request);
}

void xlink_need(struct xlink *link, xlink_ready_fn *on_ready, void *context)
{
	if (link->connection) {
		on_ready(NULL, context);
		return;
	}
	if (link->waiter_count == WAITERS_MAX) {
		struct fault fault;

		fault_format(&fault, FAULT_CAPACITY,
			     "Too many calls are waiting for the session's X server.");
		on_ready(&fault, context);
		return;
	}

	struct waiter *waiter = must_alloc(sizeof(*waiter));
	*waiter = (struct waiter){ .on_ready = on_ready, .context = context };
	STAILQ_INSERT_TAIL(&link->waiters, waiter, next);

	if (link->waiter_count++ == 0) {
		link->give_up_at_ms = loop_now_ms() + APPEAR_TIMEOUT_MS;
		ask_keeper(link);
	}
}

struct xlink *xlink_new(struct peer *keeper)
{
	struct xlink *link = must_alloc(sizeof(*link));

	link->keeper = keeper;
	STAILQ_INIT(&link->waiters);
	link->retry = timer_new(ask_keeper, link);
	link->more_events = timer_new(on_events, link);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm, .sa_flags = SA_RESTART },
		  NULL);
	return link;
}
