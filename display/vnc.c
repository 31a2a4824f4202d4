/*
 * The VNC thread has its own copy of the screen. When that is stale and a viewer is waiting, it
 * asks the main thread for a frame and sleeps until it has one. Only during that sleep does the
 * main thread touch the copy. So there is no lock, the main thread never waits for this one, and no
 * pixel is fetched that no viewer is ready for.
 */
#include "display/vnc.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "common/log.h"
#include "common/own.h"
#include "display/audience.h"
#include "display/sprite.h"

/* The least time from one frame to the next, and from a failure to the next try. */
#define FRAME_INTERVAL_MS 15
#define FRAME_RETRY_MS 1000

/* A large audience gets fewer frames. That also keeps it in step, so that it shares encodings. */
#define FRAME_INTERVAL_PER_VIEWER_MS 4

/* In the inbox in place of a viewer's descriptor: only wake up. */
#define NO_VIEWER (-1)

struct arrival {
	int fd;
	struct seat *seat;
};

struct vnc {
	/* The main thread's. */
	struct xlink *link;
	struct capture *capture;
	struct remote *remote;
	struct capture_observer observer;
	struct sprite *sprite;
	struct watch *request_watch;
	uint64_t copied_version;
	bool has_thread;

	/* The VNC thread's. */
	struct audience *audience; /* NULL until there has been a frame. */
	uint64_t next_frame_ms;

	/* Shared. */
	int inbox[2];	/* A pipe of struct arrival, to the VNC thread. */
	int request_fd; /* An eventfd, by which it asks for a frame. */
	sem_t answered;
	bool has_failed;
	struct canvas copy;
	atomic_bool is_stale;
	atomic_size_t viewer_count; /* With those in the inbox. */
};

/* The VNC thread. */

static size_t viewers_served(const struct vnc *vnc)
{
	return vnc->audience ? audience_size(vnc->audience) : 0;
}

static void fetch_frame(struct vnc *vnc)
{
	uint64_t started_ms = loop_now_ms();

	/* Cleared first, so that damage from now on is not forgotten. */
	vnc->is_stale = false;
	eventfd_write(vnc->request_fd, 1);
	while (sem_wait(&vnc->answered) < 0)
		continue;

	if (vnc->has_failed) {
		vnc->is_stale = true;
		vnc->next_frame_ms = loop_now_ms() + FRAME_RETRY_MS;
		return;
	}
	vnc->next_frame_ms = started_ms + MAX(FRAME_INTERVAL_MS,
					      FRAME_INTERVAL_PER_VIEWER_MS * viewers_served(vnc));
	if (vnc->audience)
		audience_follow_canvas(vnc->audience);
	else
		vnc->audience = audience_new(&vnc->copy);
}

/* Takes what has arrived. */
static int admit(struct vnc *vnc, struct arrival arrival)
{
	AUTO_CLOSE int owned = arrival.fd;

	/* The handshake tells the screen's size, which may have changed while nobody watched. */
	if (vnc->is_stale || !vnc->audience)
		fetch_frame(vnc);
	if (!vnc->audience) {
		seat_free(arrival.seat);
		return -ENODEV;
	}
	return audience_add(vnc->audience, take_fd(&owned), arrival.seat, loop_now_ms());
}

static size_t read_inbox(struct vnc *vnc)
{
	struct arrival items[AUDIENCE_MAX];
	size_t arrivals = 0;
	ssize_t size = read(vnc->inbox[0], items, sizeof(items));

	for (ssize_t i = 0; i < size / (ssize_t)sizeof(items[0]); i++) {
		if (items[i].fd == NO_VIEWER)
			continue;
		arrivals++;

		int r = admit(vnc, items[i]);
		if (r < 0 && r != -EPIPE)
			log_errno(r, "cannot serve a VNC viewer");
	}
	return arrivals;
}

static void serve_viewers(struct vnc *vnc)
{
	audience_exchange(vnc->audience, loop_now_ms());
	if (!audience_is_waiting(vnc->audience))
		return;

	if (vnc->is_stale) {
		if (loop_now_ms() < vnc->next_frame_ms)
			return;
		fetch_frame(vnc);
	}
	audience_update(vnc->audience, loop_now_ms());
}

static void wait_for_work(const struct vnc *vnc)
{
	struct pollfd fds[1 + AUDIENCE_MAX] = { { .fd = vnc->inbox[0], .events = POLLIN } };
	uint64_t until_ms = vnc->audience ? audience_poll(vnc->audience, fds + 1) : UINT64_MAX;
	uint64_t now_ms = loop_now_ms();

	if (vnc->audience && vnc->is_stale && audience_is_waiting(vnc->audience))
		until_ms = MIN(until_ms, vnc->next_frame_ms);
	poll(fds, 1 + viewers_served(vnc),
	     until_ms == UINT64_MAX ? -1 : (int)(MAX(until_ms, now_ms) - now_ms));
}

static void *run_thread(void *context)
{
	struct vnc *vnc = context;

	for (;;) {
		wait_for_work(vnc);

		size_t count = viewers_served(vnc);
		count += read_inbox(vnc);
		if (vnc->audience)
			serve_viewers(vnc);
		vnc->viewer_count -= count - viewers_served(vnc);
	}
	return NULL;
}

/* The main thread. */

static int post(struct vnc *vnc, int fd, struct seat *seat)
{
	const struct arrival arrival = { fd, seat };

	return write(vnc->inbox[1], &arrival, sizeof(arrival)) < 0 ? -errno : 0;
}

static void wake(void *context)
{
	(void)post(context, NO_VIEWER, NULL);
}

static void on_damage(void *context)
{
	struct vnc *vnc = context;

	/* If the pipe is full, the thread wakes anyway. */
	if (!atomic_exchange(&vnc->is_stale, true))
		wake(vnc);
}

static void on_link_ready(const struct fault *fault, void *context)
{
	struct vnc *vnc = context;
	const struct canvas *canvas = capture_canvas(vnc->capture);
	struct fault unreported; /* Viewers keep the last frame, and the thread asks again. */

	vnc->has_failed = fault || capture_refresh(vnc->capture, &unreported) < 0 ||
			  canvas_copy_changes(&vnc->copy, canvas, vnc->copied_version) < 0 ||
			  sprite_draw(vnc->sprite, &vnc->copy, canvas) < 0;
	if (!vnc->has_failed)
		vnc->copied_version = canvas->version;
	sem_post(&vnc->answered);
}

static void on_frame_request(void *context, int events)
{
	struct vnc *vnc = context;
	eventfd_t count;

	(void)events;
	if (eventfd_read(vnc->request_fd, &count) == 0)
		xlink_need(vnc->link, on_link_ready, vnc);
}

static int start_thread(struct vnc *vnc)
{
	sigset_t all;
	sigset_t saved;
	pthread_t thread;

	/* The thread inherits the mask, and signals are the main thread's business. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	int r = -pthread_create(&thread, NULL, run_thread, vnc);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);

	vnc->has_thread = r == 0;
	return r;
}

/* On success the thread has taken the call's descriptor. */
static int hand_over(struct vnc *vnc, struct peer_call *call, struct fault *fault)
{
	if (vnc->viewer_count >= AUDIENCE_MAX)
		return fault_set(fault, FAULT_CAPACITY,
				 "The session already has %d viewers; close one first.",
				 AUDIENCE_MAX);

	struct seat *seat = remote_seat(vnc->remote, call->params);
	int r = vnc->has_thread ? 0 : start_thread(vnc);
	if (r == 0)
		r = post(vnc, call->fd, seat);
	if (r < 0) {
		seat_free(seat);
		return fault_errno(fault, r, "Cannot serve another viewer");
	}

	/* The thread may already have counted it out. The sum is right by the next check. */
	vnc->viewer_count++;
	take_fd(&call->fd);
	return 0;
}

void vnc_attach(struct vnc *vnc, struct peer_call *call)
{
	struct fault fault;

	if (call->fd < 0)
		peer_fail(call, FAULT_INVALID_PARAMS, "No socket came with vnc.attach.");
	else if (hand_over(vnc, call, &fault) < 0)
		peer_fail_with(call, &fault);
	else
		peer_reply(call, NULL);
}

int vnc_new(struct xlink *link, struct capture *capture, struct remote *remote, struct vnc **ret)
{
	AUTO_FREE struct vnc *vnc = must_alloc(sizeof(*vnc));
	AUTO_CLOSE int request_fd = eventfd(0, EFD_CLOEXEC);

	if (request_fd < 0 || pipe2(vnc->inbox, O_CLOEXEC | O_NONBLOCK) < 0)
		return -errno;

	vnc->request_watch = watch_new(request_fd, WATCH_READ, on_frame_request, vnc);
	if (!vnc->request_watch) {
		close(vnc->inbox[0]);
		close(vnc->inbox[1]);
		return -ENOMEM;
	}

	vnc->link = link;
	vnc->capture = capture;
	vnc->remote = remote;
	remote_set_waker(remote, wake, vnc);
	vnc->sprite = sprite_new(link, on_damage, vnc);
	vnc->request_fd = take_fd(&request_fd);
	vnc->is_stale = true;
	sem_init(&vnc->answered, 0, 0);
	vnc->observer = (struct capture_observer){ .on_damage = on_damage, .context = vnc };
	capture_observe(capture, &vnc->observer);
	*ret = take_ptr(&vnc);
	return 0;
}
