#include "common/loop.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <uv.h>

#include "common/own.h"

/* A process that has not asked for it ignores it. */
#define PAUSE_SIGNAL SIGURG

static _Atomic uint64_t skipped_ms;

/* Each starts with its handle, so that the handle's address is its own. */
struct watch {
	uv_poll_t handle;
	int events;
	watch_fn *on_ready;
	void *context;
};

struct timer {
	uv_timer_t handle;
	uint64_t due_ms;
	uint64_t skipped_ms; /* When it was started. */
	loop_fn *on_expiry;
	void *context;
};

struct signal_watch {
	uv_signal_t handle;
	loop_fn *on_signal;
	void *context;
};

static void on_closed(uv_handle_t *handle)
{
	free(handle);
}

static void close_and_free(void *wrapper)
{
	if (wrapper)
		uv_close(wrapper, on_closed);
}

static void on_poll(uv_poll_t *handle, int status, int events)
{
	struct watch *watch = (struct watch *)handle;

	/* libuv stops a handle on POLLERR. Its owner may still have data to read. */
	if (status < 0) {
		events = watch->events;
		watch->events = 0;
		watch_set(watch, events);
	}
	watch->on_ready(watch->context, events);
}

struct watch *watch_new(int fd, int events, watch_fn *on_ready, void *context)
{
	_Static_assert(WATCH_READ == (int)UV_READABLE && WATCH_WRITE == (int)UV_WRITABLE, "");
	/* UV_DISCONNECT reports a half-close. This one leaves only what epoll always reports. */
	_Static_assert(WATCH_HANGUP == (int)UV_PRIORITIZED, "");
	AUTO_FREE struct watch *watch = must_alloc(sizeof(*watch));

	if (uv_poll_init(uv_default_loop(), &watch->handle, fd) < 0)
		return NULL;
	watch->on_ready = on_ready;
	watch->context = context;
	watch_set(watch, events);
	return take_ptr(&watch);
}

void watch_set(struct watch *watch, int events)
{
	if (events == watch->events)
		return;
	watch->events = events;
	uv_poll_start(&watch->handle, events, on_poll);
}

void watch_free(struct watch *watch)
{
	close_and_free(watch);
}

static void on_timer(uv_timer_t *handle)
{
	struct timer *timer = (struct timer *)handle;
	uint64_t due_ms = timer->due_ms;
	uint64_t now_ms = loop_now_ms();

	if (timer->skipped_ms != skipped_ms && now_ms < due_ms)
		timer_start(timer, due_ms - now_ms);
	else
		timer->on_expiry(timer->context);
}

struct timer *timer_new(loop_fn *on_expiry, void *context)
{
	struct timer *timer = must_alloc(sizeof(*timer));

	uv_timer_init(uv_default_loop(), &timer->handle);
	timer->on_expiry = on_expiry;
	timer->context = context;
	return timer;
}

void timer_start(struct timer *timer, uint64_t delay_ms)
{
	timer->skipped_ms = skipped_ms;
	timer->due_ms = loop_now_ms() + delay_ms;

	/* The delay counts from now, and not from when the loop last woke. */
	uv_update_time(uv_default_loop());
	uv_timer_start(&timer->handle, on_timer, delay_ms, 0);
}

void timer_stop(struct timer *timer)
{
	uv_timer_stop(&timer->handle);
}

bool timer_is_running(const struct timer *timer)
{
	return uv_is_active((const uv_handle_t *)&timer->handle);
}

void timer_free(struct timer *timer)
{
	close_and_free(timer);
}

static void on_caught(uv_signal_t *handle, int number)
{
	struct signal_watch *watch = (struct signal_watch *)handle;

	(void)number;
	watch->on_signal(watch->context);
}

struct signal_watch *signal_watch_new(int number, loop_fn *on_signal, void *context)
{
	struct signal_watch *watch = must_alloc(sizeof(*watch));

	uv_signal_init(uv_default_loop(), &watch->handle);
	watch->on_signal = on_signal;
	watch->context = context;
	uv_signal_start(&watch->handle, on_caught, number);
	return watch;
}

void signal_watch_free(struct signal_watch *watch)
{
	close_and_free(watch);
}

void loop_run(void)
{
	signal(SIGPIPE, SIG_IGN);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

void loop_stop(void)
{
	uv_stop(uv_default_loop());
}

static void on_pause_told(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)context;
	if (info->si_code == SI_QUEUE)
		skipped_ms += (uint32_t)info->si_value.sival_int;
}

void loop_heed_pauses(void)
{
	const struct sigaction action = {
		.sa_sigaction = on_pause_told,
		.sa_flags = SA_SIGINFO | SA_RESTART,
	};

	sigaction(PAUSE_SIGNAL, &action, NULL);
}

void loop_tell_pause(pid_t pid, uint64_t paused_ms)
{
	uint32_t told_ms = paused_ms < UINT32_MAX ? (uint32_t)paused_ms : UINT32_MAX;

	sigqueue(pid, PAUSE_SIGNAL, (union sigval){ .sival_int = (int)told_ms });
}

uint64_t loop_now_ms(void)
{
	uint64_t before_ms, now_ms;

	/* A pause may fall between the two readings. */
	do {
		before_ms = skipped_ms;
		now_ms = uv_hrtime() / 1000000;
	} while (before_ms != skipped_ms);
	return now_ms - before_ms;
}

double loop_wall_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	long milliseconds = now.tv_nsec / 1000000;
	return (double)now.tv_sec + (double)milliseconds / 1000;
}
