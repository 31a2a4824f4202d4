/* A session's four limits, under the names that the API gives them, and what it uses of each. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/fault.h"
#include "session/cgroup.h"
#include "session/rootfs.h"

enum quota_kind {
	QUOTA_MEMORY_MB,
	QUOTA_DISK_MB,
	QUOTA_CPUS,
	QUOTA_PIDS,
	QUOTA_COUNT,
};

struct quota {
	struct {
		double value;
		bool required;
		bool enforced;
	} limits[QUOTA_COUNT];

	/* The last reading of the CPU clock, and the average that it gave. */
	uint64_t sample_ms;
	int64_t sample_cpu_us;
	double cpus_used;
};

const char *quota_name(enum quota_kind kind);

/* Reads the limits and `required` from the parameters of keeper.start. */
int quota_parse(struct quota *ret, const json_t *params, struct fault *fault);

/* Sets those that cgroups enforce. One that is required and cannot be set is `unsupported`. */
int quota_enforce(struct quota *quota, const struct cgroup *cgroup, struct fault *fault);

struct disk_spec quota_disk(const struct quota *quota);

/* The caller owns these objects. What is not enforced, or not measured, is null. */
json_t *quota_limits(const struct quota *quota);
json_t *quota_usage(struct quota *quota, const struct cgroup *cgroup, const struct rootfs *rootfs);
