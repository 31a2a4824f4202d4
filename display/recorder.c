/*
 * The loop only copies what has changed. Another thread compresses and sends it, one frame at a
 * time, so a slow disk costs frames and delays nothing else.
 */
#include "display/recorder.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <uv.h>

#include "common/limits.h"
#include "common/log.h"
#include "common/own.h"
#include "display/film.h"

/* The time between frames. Within these bounds it is what keeps a video to about 1 MB a second. */
#define GAP_MIN_MS 100
#define GAP_MAX_MS 1000
#define BYTES_PER_MS 1000

/* While the X server is away. */
#define RETRY_MS 1000

static struct {
	struct xlink *link;
	struct capture *capture;
	struct capture_observer observer;
	int fd;		     /* To the scribe, or -1 while nothing is recorded. */
	struct watch *watch; /* The keeper shuts its side to ask for the last frame. */
	struct timer *timer;
	uint64_t next_ms; /* No frame is taken before this. */
	bool is_damaged;
	bool is_ending;
	bool is_busy; /* A frame is being taken or written. */

	/* These are the other thread's while it writes. */
	uv_work_t work;
	struct canvas screen;
	uint64_t version; /* Of the capture's canvas, when it was copied to screen. */
	uint64_t time_ms;
	bool is_last;
	struct film *film;
	int result; /* As film_add returns it. */
	size_t sent;
} recorder = { .fd = -1 };

static void stop(void)
{
	watch_free(take_ptr(&recorder.watch));
	timer_stop(recorder.timer);
	close_fd(&recorder.fd);
	film_free(take_ptr(&recorder.film));
	canvas_finish(&recorder.screen);
}

static void schedule(void)
{
	uint64_t now_ms = loop_now_ms();

	if (recorder.fd < 0 || recorder.is_busy)
		return;
	if (recorder.is_ending)
		timer_start(recorder.timer, 0);
	else if (recorder.is_damaged)
		timer_start(recorder.timer, MAX(recorder.next_ms, now_ms) - now_ms);
}

static int send_all(int fd, struct buffer *records)
{
	while (records->size > 0) {
		ssize_t n = send(fd, records->data, records->size, MSG_NOSIGNAL);

		if (n >= 0)
			buffer_consume(records, (size_t)n);
		else if (errno == EAGAIN || errno == EINTR)
			poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1);
		else
			return -errno;
	}
	return 0;
}

static void write_frame(uv_work_t *work)
{
	AUTO_BUFFER struct buffer records = { 0 };

	(void)work;
	int r = film_add(recorder.film, &recorder.screen, recorder.time_ms, recorder.is_last,
			 &records);
	recorder.sent = records.size;
	recorder.result = r != 0 ? r : send_all(recorder.fd, &records);
}

/* A record with no length makes the scribe stop the whole recording, and so say that it has. */
static void fail(int error)
{
	if (error != -EPIPE && error != -ECONNRESET) {
		log_errno(error, "cannot record the screen");
		send(recorder.fd, &(uint32_t){ 0 }, sizeof(uint32_t), MSG_NOSIGNAL);
	}
	stop();
}

static void on_frame_written(uv_work_t *work, int status)
{
	(void)work;
	(void)status;
	recorder.is_busy = false;
	recorder.next_ms += MIN(MAX(recorder.sent / BYTES_PER_MS, GAP_MIN_MS), GAP_MAX_MS);

	if (recorder.result < 0)
		fail(recorder.result);
	else if (recorder.is_last)
		stop();
	else if (recorder.result > 0)
		timer_start(recorder.timer, (uint64_t)recorder.result);
	schedule();
}

static void miss_frame(void)
{
	recorder.is_busy = false;
	recorder.is_damaged = true;
	recorder.next_ms += RETRY_MS;
	if (recorder.is_ending)
		stop();
	schedule();
}

static void on_link_ready(const struct fault *fault, void *context)
{
	const struct canvas *screen = capture_canvas(recorder.capture);
	struct fault unreported; /* The next screenshot meets it again. */

	(void)context;
	recorder.next_ms = loop_now_ms();
	recorder.is_damaged = false;
	if (fault || capture_refresh(recorder.capture, &unreported) < 0 ||
	    canvas_copy_changes(&recorder.screen, screen, recorder.version) < 0) {
		miss_frame();
		return;
	}
	recorder.version = screen->version;
	recorder.time_ms = (uint64_t)(loop_wall_time() * 1000);
	recorder.is_last = recorder.is_ending;
	uv_queue_work(uv_default_loop(), &recorder.work, write_frame, on_frame_written);
}

static void on_frame_due(void *context)
{
	(void)context;
	recorder.is_busy = true;
	xlink_need(recorder.link, on_link_ready, NULL);
}

static void on_damage(void *context)
{
	(void)context;
	recorder.is_damaged = true;
	schedule();
}

static void on_end_asked(void *context, int events)
{
	(void)context;
	(void)events;
	watch_free(take_ptr(&recorder.watch));
	recorder.is_ending = true;
	schedule();
}

static void on_opened(struct peer_answer *answer, void *context)
{
	(void)context;
	if (answer->fd < 0)
		return;

	recorder.fd = take_fd(&answer->fd);
	recorder.film = film_new();
	recorder.timer = timer_new(on_frame_due, NULL);
	recorder.watch = watch_new(recorder.fd, WATCH_READ, on_end_asked, NULL);
	recorder.observer.on_damage = on_damage;
	capture_observe(recorder.capture, &recorder.observer);
	on_damage(NULL);
}

void recorder_start(struct peer *keeper, struct xlink *link, struct capture *capture)
{
	recorder.link = link;
	recorder.capture = capture;

	/* libuv would start four threads. */
	setenv("UV_THREADPOOL_SIZE", "1", false);
	peer_ask(keeper,
		 &(struct peer_request){ .method = "recording.open", .on_answer = on_opened });
}
