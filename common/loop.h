/*
 * Descriptors, timers and signals on libuv's default loop. Each wrapper frees its libuv handle in
 * the close callback, so its owner can free it, and itself, at any moment: no callback follows.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
	WATCH_READ = 1,
	WATCH_WRITE = 2,
	WATCH_HANGUP = 8, /* For a socket read to its end: nothing can be written to it either. */
	WATCH_URGENT = 8, /* The same bit, for a file of the kernel's: it has changed. */
};

struct watch;
struct timer;
struct signal_watch;

/* On an error or a hang-up, events is all that was asked for, and the next read or write tells. */
typedef void watch_fn(void *context, int events);
typedef void loop_fn(void *context);

/*
 * Makes fd non-blocking and watches it. The caller keeps fd, and closes it only after watch_free.
 * Returns NULL for what epoll cannot watch, such as a regular file.
 */
struct watch *watch_new(int fd, int events, watch_fn *on_ready, void *context);
void watch_set(struct watch *watch, int events); /* 0 for none. */
void watch_free(struct watch *watch);

/* A timer fires once for each start. Starting it again moves it. */
struct timer *timer_new(loop_fn *on_expiry, void *context);
void timer_start(struct timer *timer, uint64_t delay_ms);
void timer_stop(struct timer *timer);
bool timer_is_running(const struct timer *timer);
void timer_free(struct timer *timer);

struct signal_watch *signal_watch_new(int number, loop_fn *on_signal, void *context);
void signal_watch_free(struct signal_watch *watch);

/* Runs until loop_stop, or until nothing is watched. SIGPIPE is ignored from then on. */
void loop_run(void);
void loop_stop(void);

/*
 * After loop_heed_pauses, the time for which the caller's session was paused counts neither for its
 * timers nor in loop_now_ms. The keeper tells it how long that was, before it lets it run again.
 */
void loop_heed_pauses(void);
void loop_tell_pause(pid_t pid, uint64_t paused_ms);

/* Milliseconds on a clock that never steps back. */
uint64_t loop_now_ms(void);

/* Seconds since the epoch, to the millisecond: the form of every time in the API. */
double loop_wall_time(void);
