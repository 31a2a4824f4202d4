/* One session's cgroups, on v1, v2 or a mix: each controller is used wherever the host has it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum controller {
	CONTROLLER_MEMORY,
	CONTROLLER_PIDS,
	CONTROLLER_CPU,
	CONTROLLER_CPUACCT, /* Only counts. On v2 it is part of cpu. */
	CONTROLLER_FREEZER, /* On v2 every cgroup has it. */
	CONTROLLER_COUNT,
};

/* A directory for each controller, or -1 where there is none. Several may be the same one. */
struct cgroup {
	int fds[CONTROLLER_COUNT];
};

#define CGROUP_EMPTY ((struct cgroup){ { -1, -1, -1, -1, -1 } })

/* Makes the cgroups of the session `id`. After a failure, cgroup_remove is still needed. */
int cgroup_create(struct cgroup *ret, const struct cgroup *parent, const char *id);

/* Closes the descriptors, and removes nothing. */
void cgroup_finish(struct cgroup *cgroup);

/* Removes that session's cgroups, if any. Where processes are left, kills them and fails. */
int cgroup_remove(const struct cgroup *parent, const char *id);

/* Moves the caller, which has one thread, into it. */
int cgroup_join(const struct cgroup *cgroup);

/* These return -EOPNOTSUPP without that controller. */
int cgroup_limit_memory(const struct cgroup *cgroup, int64_t bytes);
int cgroup_limit_pids(const struct cgroup *cgroup, int64_t count);
int cgroup_limit_cpus(const struct cgroup *cgroup, double cpus);

/* In the background it gets a quarter of the usual share of CPUs that are contended. */
int cgroup_set_background(const struct cgroup *cgroup, bool background);

/* These return what is in use, or a negative errno. */
int64_t cgroup_memory_bytes(const struct cgroup *cgroup);
int64_t cgroup_pid_count(const struct cgroup *cgroup);
int64_t cgroup_cpu_time_us(const struct cgroup *cgroup);

/* The number after label, on the first line of that file that starts so, or a negative errno. */
int64_t cgroup_number(int fd, const char *file, const char *label);

bool cgroup_is_v2(int fd);
