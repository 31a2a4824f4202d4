#include "session/recorder.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "common/field.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/unix.h"
#include "session/events.h"
#include "session/scribe.h"

/* How long the keeper stays for the scribe, once the session has gone. */
#define SCRIBE_WAIT_MS 2000

static struct {
	const struct session *session;
	json_int_t limit_mb;	 /* 0 until the recording starts. */
	const char *stop_reason; /* NULL unless it has stopped before the session. */
	int frames_fd;		 /* Between the manager's two calls. */

	struct process scribe;
	int scribe_fd;
	struct watch *watch; /* NULL unless the scribe takes orders. */
	json_int_t sent_seq;
	json_t *last_event; /* Once set, no later event is recorded. */
	bool has_sent_last;

	struct peer_call *opening; /* The display's, until there is a recording to give it. */
	int display_fd;		   /* The scribe's end of the display's stream. */
} recorder;

void recorder_init(const struct session *session)
{
	recorder.session = session;
	recorder.scribe = PROCESS_EMPTY;
	recorder.frames_fd = recorder.scribe_fd = recorder.display_fd = -1;
}

static int send_order(enum scribe_order order, char *line, int fd)
{
	char tag = (char)order;
	const struct iovec parts[] = { { &tag, 1 },
				       { line, line ? strlen(line) : 0 },
				       { "\n", 1 } };

	ssize_t n = unix_send(recorder.scribe_fd, parts, line ? ARRAY_SIZE(parts) : 1, fd);
	return n < 0 ? (int)n : 0;
}

/* In the form that a subscriber gets. */
static int send_event(enum scribe_order order, json_t *event)
{
	AUTO_JSON json_t *entry = json_pack("{ss}", "session", recorder.session->id);
	json_int_t seq = field_integer(event, "seq");

	json_object_update_missing(entry, event);
	if (seq > recorder.sent_seq + 1)
		json_object_set_new(entry, "dropped", json_integer(seq - recorder.sent_seq - 1));

	AUTO_FREE char *line = json_dumps(entry, JSON_COMPACT | JSON_REAL_PRECISION(15));
	int r = line ? send_order(order, line, -1) : -ENOMEM;
	if (r == 0)
		recorder.sent_seq = seq;
	return r;
}

static int connect_display(void)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;

	AUTO_CLOSE int scribes = pair[0];
	AUTO_CLOSE int displays = pair[1];
	int r = send_order(SCRIBE_FRAMES, NULL, scribes);
	if (r < 0)
		return r;

	close_fd(&recorder.display_fd);
	recorder.display_fd = take_fd(&scribes);
	peer_reply_fd(take_ptr(&recorder.opening), NULL, take_fd(&displays));
	return 0;
}

/* Gives -EAGAIN while the scribe is behind. Events then wait in the log. */
static int send_all(void)
{
	int r = recorder.opening && !recorder.last_event ? connect_display() : 0;

	while (r == 0 && !recorder.has_sent_last) {
		json_t *event = events_next(recorder.sent_seq);

		if (recorder.last_event &&
		    (!event ||
		     field_integer(event, "seq") >= field_integer(recorder.last_event, "seq"))) {
			r = send_event(SCRIBE_LAST, recorder.last_event);
			recorder.has_sent_last = r == 0;
		} else if (event) {
			r = send_event(SCRIBE_EVENT, event);
		} else {
			break;
		}
	}
	return r;
}

void recorder_catch_up(void)
{
	if (recorder.watch)
		watch_set(recorder.watch, WATCH_READ | (send_all() == -EAGAIN ? WATCH_WRITE : 0));
}

/* The next event that there will be. Takes fields. */
static void set_last_event(json_t *fields)
{
	recorder.last_event =
		json_pack("{sI sf}", "seq", events_last_seq() + 1, "time", loop_wall_time());
	json_object_update_new(recorder.last_event, fields);
}

static void stop(int error)
{
	bool is_full = error == -ENOSPC || error == -EDQUOT;

	if (recorder.last_event)
		return;
	recorder.stop_reason = error == -EFBIG ? "size_limit" : is_full ? "no_space" : "error";
	log_warning("the recording has stopped: %s",
		    error == -EFBIG ? "it has reached its limit" : strerror(-error));
	set_last_event(json_pack("{ss ss ss}", "type", "recording", "state", "stopped", "reason",
				 recorder.stop_reason));
	events_raise(json_copy(recorder.last_event));
}

static void hear_scribe(void)
{
	int error;

	ssize_t n = recv(recorder.scribe_fd, &error, sizeof(error), MSG_DONTWAIT);
	if (n == sizeof(error)) {
		stop(error);
	} else if (n >= 0 || errno != EAGAIN) {
		watch_free(take_ptr(&recorder.watch));
		close_fd(&recorder.display_fd);
		stop(-EPIPE);
	}
}

static void on_scribe_ready(void *context, int events)
{
	(void)context;
	if (events & WATCH_READ)
		hear_scribe();
	recorder_catch_up();
}

void recorder_on_prepare(struct peer_call *call, void *context)
{
	(void)context;
	close_fd(&recorder.frames_fd);
	recorder.frames_fd = take_fd(&call->fd);
	peer_reply(call, NULL);
}

void recorder_on_start(struct peer_call *call, void *context)
{
	AUTO_CLOSE int frames_fd = take_fd(&recorder.frames_fd);
	json_int_t limit_mb = field_integer(call->params, "limit_mb");
	const struct scribe_spec spec = {
		.events_fd = call->fd,
		.frames_fd = frames_fd,
		.limit = (uint64_t)limit_mb * MIB,
		.identity = &recorder.session->identity,
	};

	(void)context;
	if (recorder.limit_mb > 0 || limit_mb < 1 || frames_fd < 0 || call->fd < 0) {
		peer_fail(call, FAULT_INVALID_REQUEST,
			  "A recording starts once, with a limit and both of its files.");
		return;
	}

	int fd = scribe_start(&spec, &recorder.scribe);
	recorder.scribe_fd = fd < 0 ? -1 : fd;
	recorder.watch = fd < 0 ? NULL : watch_new(fd, WATCH_READ, on_scribe_ready, NULL);
	if (!recorder.watch) {
		peer_fail(call, FAULT_INTERNAL, "Cannot start recording: %s.",
			  strerror(fd < 0 ? -fd : ENOMEM));
		return;
	}
	recorder.limit_mb = limit_mb;
	recorder_catch_up();
	peer_reply(call, NULL);
}

static void refuse_opening(void)
{
	if (recorder.opening)
		peer_fail(take_ptr(&recorder.opening), FAULT_NOT_FOUND, "Nothing is recorded.");
}

void recorder_on_open(struct peer_call *call, void *context)
{
	(void)context;
	refuse_opening();
	recorder.opening = call;
	recorder_catch_up();
}

json_t *recorder_describe(void)
{
	if (recorder.limit_mb == 0)
		return json_null();
	return json_pack("{ss ss* sI}", "state", recorder.stop_reason ? "stopped" : "recording",
			 "reason", recorder.stop_reason, "limit_mb", recorder.limit_mb);
}

/* Returns whether fd had one of those events, or hung up, in time. */
static bool await(int fd, short events, uint64_t deadline_ms)
{
	for (uint64_t now_ms; (now_ms = loop_now_ms()) < deadline_ms;)
		if (poll(&(struct pollfd){ fd, events, 0 }, 1, (int)(deadline_ms - now_ms)) > 0)
			return true;
	return false;
}

void recorder_take_last_frame(int timeout_ms)
{
	if (recorder.display_fd >= 0 && !recorder.last_event &&
	    shutdown(recorder.display_fd, SHUT_WR) == 0)
		await(recorder.display_fd, POLLRDHUP, loop_now_ms() + (uint64_t)timeout_ms);
	if (recorder.watch)
		hear_scribe();
}

void recorder_finish(json_t *reason)
{
	uint64_t deadline_ms = loop_now_ms() + SCRIBE_WAIT_MS;

	if (!recorder.last_event)
		set_last_event(json_pack("{ss sO}", "type", "ended", "reason", reason));
	while (recorder.watch && send_all() == -EAGAIN &&
	       await(recorder.scribe_fd, POLLOUT, deadline_ms))
		;

	/* A scribe that a disk holds up is left to finish by itself. */
	if (recorder.scribe.pid > 0 && await(recorder.scribe.pidfd, POLLIN, deadline_ms))
		process_finish(&recorder.scribe);

	refuse_opening();
	watch_free(take_ptr(&recorder.watch));
	close_fd(&recorder.scribe_fd);
	close_fd(&recorder.display_fd);
	close_fd(&recorder.frames_fd);
	json_decref(take_ptr(&recorder.last_event));
}
