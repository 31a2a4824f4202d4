#include "session/sentry.h"

#include <string.h>
#include <sys/param.h>

#include "common/field.h"
#include "common/limits.h"
#include "common/loop.h"
#include "common/own.h"
#include "session/events.h"
#include "session/pressure.h"

#define LOOK_INTERVAL_MS 500

/* Between two events about the same limit. */
#define EVENT_INTERVAL_MS 5000

/* With less CPU time than this between two looks, the session is idle. */
#define BUSY_MIN_US 10000

/* A burst that is held back for a moment is no news. Most of a whole second is. */
#define THROTTLE_PERIODS_MIN 10
#define THROTTLE_PERCENT_MIN 50

struct alarm {
	int fd;
	struct watch *watch;
};

struct verdict {
	bool at_limit;
	bool due; /* An event is owed. */
	uint64_t quiet_until_ms;
};

static struct {
	const struct session *session;
	struct timer *timer;
	struct alarm memory_alarm, pids_alarm;
	struct verdict verdicts[QUOTA_COUNT];

	/* The counters, as last read. */
	int64_t kills, refused_forks, pids_peak, cpu_us;
	struct throttling throttling;

	int64_t kills_told;
	double last_kill_at;
} sentry;

/* A limit that lasts is told once, and again only after the session has been below it. */
static void judge(enum quota_kind kind, bool at_limit)
{
	struct verdict *verdict = &sentry.verdicts[kind];

	verdict->due |= at_limit && !verdict->at_limit;
	verdict->at_limit = at_limit;
}

static bool has_risen(int64_t *last, int64_t now)
{
	if (now <= *last)
		return false;
	*last = now;
	return true;
}

static void look_at_memory(void)
{
	if (!has_risen(&sentry.kills, pressure_kills(&sentry.session->cgroup)))
		return;
	sentry.last_kill_at = loop_wall_time();
	sentry.verdicts[QUOTA_MEMORY_MB].due = true;
}

static void look_at_disk(void)
{
	judge(QUOTA_DISK_MB, disk_is_full(&sentry.session->sandbox.rootfs.disk));
}

/* Commands meet a lower limit of their own, whose refusals the cgroup does not count. */
static void look_at_pids(void)
{
	const struct cgroup *cgroup = &sentry.session->cgroup;
	int64_t most = COMMAND_PIDS((int64_t)sentry.session->quota.limits[QUOTA_PIDS].value);
	bool peaked = has_risen(&sentry.pids_peak, pressure_pids_peak(cgroup));
	bool refused = has_risen(&sentry.refused_forks, pressure_refused_forks(cgroup));

	judge(QUOTA_PIDS,
	      refused || (peaked && sentry.pids_peak >= most) || cgroup_pid_count(cgroup) >= most);
}

static void look_at_all_but_cpu(void)
{
	look_at_memory();
	look_at_disk();
	look_at_pids();
}

/* Returns whether the session has been at work since the last look. */
static bool look_at_cpu(void)
{
	const struct cgroup *cgroup = &sentry.session->cgroup;
	struct throttling now = pressure_throttling(cgroup);
	int64_t periods = now.periods - sentry.throttling.periods;
	int64_t throttled = now.throttled - sentry.throttling.throttled;
	int64_t before_us = sentry.cpu_us;

	sentry.cpu_us = cgroup_cpu_time_us(cgroup);

	bool busy = sentry.cpu_us - before_us >= BUSY_MIN_US;
	if (periods >= THROTTLE_PERIODS_MIN || (!busy && throttled == 0)) {
		judge(QUOTA_CPUS,
		      throttled > 0 && throttled * 100 >= periods * THROTTLE_PERCENT_MIN);
		sentry.throttling = now;
	}
	return busy || (throttled > 0 && sentry.cpu_us > before_us);
}

static void tell(enum quota_kind kind)
{
	AUTO_JSON json_t *limits = quota_limits(&sentry.session->quota);
	json_t *event = json_pack("{ss ss sO}", "type", "limit", "limit", quota_name(kind), "value",
				  json_object_get(limits, quota_name(kind)));

	if (kind == QUOTA_MEMORY_MB) {
		json_object_set_new(event, "killed",
				    json_integer(sentry.kills - sentry.kills_told));
		sentry.kills_told = sentry.kills;
	}
	events_raise(event);
}

/* Returns whether an event still has to wait for its turn. */
static bool tell_what_is_due(void)
{
	bool waiting = false;

	for (enum quota_kind kind = 0; kind < QUOTA_COUNT; kind++) {
		struct verdict *verdict = &sentry.verdicts[kind];

		if (!verdict->due || !sentry.session->quota.limits[kind].enforced)
			continue;
		if (loop_now_ms() < verdict->quiet_until_ms) {
			waiting = true;
			continue;
		}
		verdict->due = false;
		verdict->quiet_until_ms = loop_now_ms() + EVENT_INTERVAL_MS;
		tell(kind);
	}
	return waiting;
}

static void alarm_arm(const struct alarm *alarm)
{
	if (alarm->watch)
		watch_set(alarm->watch, pressure_rearm(alarm->fd));
}

static void on_look(void *context)
{
	(void)context;
	alarm_arm(&sentry.memory_alarm);
	alarm_arm(&sentry.pids_alarm);
	look_at_all_but_cpu();

	bool busy = look_at_cpu();
	if (tell_what_is_due() || busy)
		sentry_stir();
}

/* It is off until the next look, so that a session cannot keep the keeper awake. */
static void on_alarm(void *context, int events)
{
	const struct alarm *alarm = context;

	(void)events;
	watch_set(alarm->watch, 0);

	/* On v1 the alarm comes just before the kill, and so a look now would be too early. */
	timer_start(sentry.timer, LOOK_INTERVAL_MS);
}

static void alarm_init(struct alarm *alarm, int fd)
{
	alarm->fd = fd < 0 ? -1 : fd;
	alarm->watch = fd < 0 ? NULL : watch_new(fd, 0, on_alarm, alarm);
	alarm_arm(alarm);
}

static void alarm_finish(struct alarm *alarm)
{
	watch_free(take_ptr(&alarm->watch));
	close_fd(&alarm->fd);
}

void sentry_start(const struct session *session)
{
	sentry.session = session;
	sentry.timer = timer_new(on_look, NULL);
	alarm_init(&sentry.memory_alarm, pressure_memory_alarm(&session->cgroup));
	alarm_init(&sentry.pids_alarm, pressure_pids_alarm(&session->cgroup));
	sentry_stir();
}

void sentry_forget(void)
{
	const struct cgroup *cgroup = &sentry.session->cgroup;

	memset(sentry.verdicts, 0, sizeof(sentry.verdicts));
	sentry.kills = sentry.kills_told = MAX(pressure_kills(cgroup), 0);
	sentry.refused_forks = pressure_refused_forks(cgroup);
	sentry.pids_peak = pressure_pids_peak(cgroup);
	sentry.throttling = pressure_throttling(cgroup);
}

/* A session that ends right after it has met a limit, as one for a single command does. */
static void take_last_look(void)
{
	look_at_all_but_cpu();
	for (enum quota_kind kind = 0; kind < QUOTA_COUNT; kind++)
		sentry.verdicts[kind].quiet_until_ms = 0;
	tell_what_is_due();
}

void sentry_finish(void)
{
	if (!sentry.session)
		return;
	take_last_look();
	sentry.session = NULL;
	timer_free(take_ptr(&sentry.timer));
	alarm_finish(&sentry.memory_alarm);
	alarm_finish(&sentry.pids_alarm);
}

void sentry_stir(void)
{
	if (sentry.timer && !timer_is_running(sentry.timer))
		timer_start(sentry.timer, LOOK_INTERVAL_MS);
}

/* A command has failed, so this is also the moment to see a disk that is about to be cleared. */
void sentry_on_starved(struct peer_call *call, void *context)
{
	(void)context;
	if (sentry.session) {
		look_at_all_but_cpu();
		if (tell_what_is_due())
			sentry_stir();
	}
	peer_reply(call, json_pack("{sb}", "starved",
				   sentry.last_kill_at > field_number(call->params, "since")));
}
