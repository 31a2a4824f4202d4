#include "display/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>

/* About half a millisecond of work, or several times what a thread costs to start. */
#define LANE_PIXELS_MIN 150000

struct loop {
	parallel_fn *work;
	void *context;
	size_t count;
	atomic_size_t next;
};

struct lane {
	struct loop *loop;
	size_t number;
	pthread_t thread;
};

static void *run_lane(void *context)
{
	const struct lane *lane = context;
	struct loop *loop = lane->loop;

	for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
		loop->work(loop->context, index, lane->number);
	return NULL;
}

static size_t lanes_worth_having(size_t pixels)
{
	size_t lanes = MIN(pixels / LANE_PIXELS_MIN, PARALLEL_LANES_MAX);
	cpu_set_t cpus;

	if (lanes > 1 && sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		return MIN(lanes, (size_t)CPU_COUNT(&cpus));
	return lanes;
}

void parallel_for(size_t count, size_t pixels, parallel_fn *work, void *context)
{
	struct loop loop = { work, context, count, 0 };
	struct lane lanes[PARALLEL_LANES_MAX] = { { .loop = &loop } };
	size_t wanted = lanes_worth_having(pixels);
	size_t started = 1;

	/* A session at its limit of processes gives no thread, and the caller then does it all. */
	for (; started < wanted; started++) {
		lanes[started] = (struct lane){ .loop = &loop, .number = started };
		if (pthread_create(&lanes[started].thread, NULL, run_lane, &lanes[started]) != 0)
			break;
	}
	run_lane(&lanes[0]);
	while (--started > 0)
		pthread_join(lanes[started].thread, NULL);
}
