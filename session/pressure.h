/* What the kernel tells of a cgroup that meets its limits, on v1 and on v2. */
#pragma once

#include "session/cgroup.h"

/* Of the scheduler's periods in which it ran, those in which it used up its quota. */
struct throttling {
	int64_t periods;
	int64_t throttled;
};

/* These count from the cgroup's creation, or return a negative errno. */
int64_t pressure_kills(const struct cgroup *cgroup);
int64_t pressure_refused_forks(const struct cgroup *cgroup);
int64_t pressure_pids_peak(const struct cgroup *cgroup);

/* Both are 0 where they are not counted. */
struct throttling pressure_throttling(const struct cgroup *cgroup);

/* Each returns a descriptor that becomes ready at the limit, or a negative errno. */
int pressure_memory_alarm(const struct cgroup *cgroup);
int pressure_pids_alarm(const struct cgroup *cgroup);

/* Makes such a descriptor wait for the next time. Returns the events to watch it for. */
int pressure_rearm(int alarm_fd);
