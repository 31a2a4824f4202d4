#include "manager/admission.h"

#include <inttypes.h>
#include <uv.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/drain.h"
#include "manager/headroom.h"
#include "manager/launcher.h"
#include "manager/pool.h"
#include "manager/registry.h"

/* Left to the machine, and to the sessions that it has. */
#define RESERVE_MB 128

#define STARTING_MIN 2

TAILQ_HEAD(applicant_list, applicant);

static struct lane {
	int64_t cost_mb;

	/* After this a start is waiting for a site or a script, and no longer holds up the next. */
	uint64_t turn_ms;

	struct applicant_list waiting, starting;
	size_t waiting_count, starting_count;
} lanes[] = {
	{ .cost_mb = 8, .turn_ms = 250 },
	{ .cost_mb = 192, .turn_ms = 3000 },
};

static struct lane *const shells = &lanes[0], *const browsers = &lanes[1];

static struct {
	struct timer *timer; /* NULL once finished. */
	size_t starting_max; /* In each lane. */
} admission;

static const struct fault closing = { FAULT_CAPACITY, "The manager is shutting down." };

static struct lane *lane_for(const json_t *params)
{
	return text_equal(field_text(params, "kind"), "shell") ? shells : browsers;
}

int64_t admission_cost_mb(const json_t *params)
{
	return lane_for(params)->cost_mb;
}

static size_t waiting_count(void)
{
	return shells->waiting_count + browsers->waiting_count;
}

/* What is free, less what has been promised to those that have not taken it yet. */
static int64_t spare_mb(void)
{
	int64_t mb = headroom_mb(HEADROOM_MEMINFO, launcher_memory_cgroup()) - RESERVE_MB;

	for (size_t i = 0; i < ARRAY_SIZE(lanes); i++)
		mb -= lanes[i].cost_mb *
		      (int64_t)(lanes[i].waiting_count + lanes[i].starting_count);
	return mb - pool_warming_mb();
}

static int check_memory(int64_t needed_mb, int64_t has_mb, struct fault *fault)
{
	if (has_mb >= needed_mb)
		return 0;
	return fault_set(fault, FAULT_CAPACITY,
			 "Too little memory is free: this takes %" PRId64 " MiB, and %" PRId64
			 " can be spared. Destroy a session, or try again later.",
			 needed_mb, has_mb < 0 ? 0 : has_mb);
}

static int check_places(size_t taken, struct fault *fault)
{
	size_t max = registry_config()->max_sessions;

	if (taken < max)
		return 0;
	return fault_set(fault, FAULT_CAPACITY,
			 "The manager is at its limit of %zu sessions; destroy one first.", max);
}

size_t admission_count(void)
{
	return registry_count() - pool_count() + waiting_count();
}

int admission_check_count(struct fault *fault)
{
	return check_places(admission_count(), fault);
}

int admission_check_spare(const json_t *params, struct fault *fault)
{
	if (waiting_count() > 0)
		return fault_set(fault, FAULT_CAPACITY, "Callers' sessions are waiting to start.");

	/* Twice, or the next cold session would push this one out again. */
	return drain_check(fault) ?: check_places(registry_count(), fault)
		       ?: check_memory(2 * admission_cost_mb(params), spare_mb(), fault);
}

/* Returns 0 if another may start now, or else how long until one may at the latest. */
static uint64_t time_to_turn(const struct lane *lane)
{
	const struct applicant *applicant;
	uint64_t now_ms = loop_now_ms();
	size_t count = 0;

	TAILQ_FOREACH_REVERSE(applicant, &lane->starting, applicant_list, link) {
		uint64_t end_ms = applicant->started_ms + lane->turn_ms;

		if (end_ms <= now_ms)
			break;
		if (++count == admission.starting_max)
			return end_ms - now_ms;
	}
	return 0;
}

static struct applicant *take_first(struct lane *lane)
{
	struct applicant *first = TAILQ_FIRST(&lane->waiting);

	TAILQ_REMOVE(&lane->waiting, first, link);
	lane->waiting_count--;
	return first;
}

static void refuse(struct applicant *applicant, const struct fault *fault)
{
	applicant->on_turn(applicant->context, NULL, fault);
}

static void start(struct lane *lane, struct applicant *applicant)
{
	static const struct fault caller_left = { FAULT_INTERNAL, "The caller hung up." };
	struct session *session;
	struct fault fault;

	if (!applicant->client->transport) {
		refuse(applicant, &caller_left);
	} else if (registry_launch(&session, &fault) < 0) {
		refuse(applicant, &fault);
	} else {
		applicant->started_ms = loop_now_ms();
		TAILQ_INSERT_TAIL(&lane->starting, applicant, link);
		lane->starting_count++;
		applicant->on_turn(applicant->context, session, NULL);
	}
}

/* Whether a warm session has to go before another session starts. */
static bool is_crowded(void)
{
	return pool_count() > 0 &&
	       (registry_count() >= registry_config()->max_sessions || spare_mb() < 0);
}

/* Returns how long until it is worth trying again, or 0 if time alone changes nothing. */
static uint64_t advance_lane(struct lane *lane)
{
	while (lane->waiting_count > 0) {
		uint64_t wait_ms = time_to_turn(lane);
		if (wait_ms > 0)
			return wait_ms;
		if (is_crowded()) {
			pool_give_way();
			return 0;
		}
		start(lane, take_first(lane));
	}
	return 0;
}

static void advance(void *context)
{
	uint64_t soonest_ms = 0;

	(void)context;
	for (size_t i = 0; i < ARRAY_SIZE(lanes); i++) {
		uint64_t wait_ms = advance_lane(&lanes[i]);

		if (wait_ms > 0 && (soonest_ms == 0 || wait_ms < soonest_ms))
			soonest_ms = wait_ms;
	}
	if (soonest_ms > 0)
		timer_start(admission.timer, soonest_ms);
}

static int check_room(const struct lane *lane, struct fault *fault)
{
	if (waiting_count() >= ADMISSION_QUEUE_MAX)
		return fault_set(fault, FAULT_CAPACITY,
				 "%d sessions are waiting to start; try again shortly.",
				 ADMISSION_QUEUE_MAX);
	return admission_check_count(fault)
		       ?: check_memory(lane->cost_mb, spare_mb() + pool_cost_mb(), fault);
}

bool admission_is_open(void)
{
	struct fault ignored;

	return !drain_is_on() && check_room(browsers, &ignored) == 0;
}

void admission_apply(struct applicant *applicant)
{
	struct lane *lane = lane_for(applicant->params);
	struct fault fault;

	if (!admission.timer) {
		refuse(applicant, &closing);
	} else if (check_room(lane, &fault) < 0) {
		refuse(applicant, &fault);
	} else {
		TAILQ_INSERT_TAIL(&lane->waiting, applicant, link);
		lane->waiting_count++;
		admission_retry();
	}
}

void admission_leave(struct applicant *applicant)
{
	struct lane *lane = lane_for(applicant->params);

	TAILQ_REMOVE(&lane->starting, applicant, link);
	lane->starting_count--;
	admission_retry();
}

void admission_retry(void)
{
	if (admission.timer && waiting_count() > 0)
		timer_start(admission.timer, 0);
}

void admission_init(void)
{
	size_t cpus = uv_available_parallelism();

	admission.starting_max = cpus < STARTING_MIN ? STARTING_MIN : cpus;
	admission.timer = timer_new(advance, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(lanes); i++) {
		TAILQ_INIT(&lanes[i].waiting);
		TAILQ_INIT(&lanes[i].starting);
	}
}

void admission_finish(void)
{
	timer_free(take_ptr(&admission.timer));
	for (size_t i = 0; i < ARRAY_SIZE(lanes); i++)
		while (lanes[i].waiting_count > 0)
			refuse(take_first(&lanes[i]), &closing);
}
