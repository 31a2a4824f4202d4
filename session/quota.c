#include "session/quota.h"

#include <string.h>

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

/* Beyond any machine, and small enough that no product of it overflows. */
#define QUOTA_VALUE_MAX 1e9

/* Over a shorter time, the scheduler's slices would show and not the load. */
#define CPU_SAMPLE_MIN_MS 500

static const char *const names[QUOTA_COUNT] = {
	[QUOTA_MEMORY_MB] = "memory_mb",
	[QUOTA_DISK_MB] = "disk_mb",
	[QUOTA_CPUS] = "cpus",
	[QUOTA_PIDS] = "pids",
};

const char *quota_name(enum quota_kind kind)
{
	return names[kind];
}

static bool is_listed(const json_t *list, const char *name)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (text_equal(json_string_value(json_array_get(list, i)), name))
			return true;
	return false;
}

int quota_parse(struct quota *ret, const json_t *params, struct fault *fault)
{
	struct quota quota = { .sample_ms = loop_now_ms() };

	for (enum quota_kind kind = 0; kind < QUOTA_COUNT; kind++) {
		double value = kind == QUOTA_CPUS ? field_number(params, names[kind])
						  : (double)field_integer(params, names[kind]);

		/* To tmpfs, 0 would mean no limit. */
		if (value <= 0 || value > QUOTA_VALUE_MAX)
			return fault_set(fault, FAULT_INVALID_PARAMS,
					 "%s must be above 0 and at most %.0f.", names[kind],
					 QUOTA_VALUE_MAX);
		quota.limits[kind].value = value;
		quota.limits[kind].required =
			is_listed(json_object_get(params, "required"), names[kind]);
	}
	*ret = quota;
	return 0;
}

static int set_limit(const struct cgroup *cgroup, enum quota_kind kind, double value)
{
	switch (kind) {
	case QUOTA_MEMORY_MB:
		return cgroup_limit_memory(cgroup, (int64_t)value * (int64_t)MIB);
	case QUOTA_CPUS:
		return cgroup_limit_cpus(cgroup, value);
	case QUOTA_PIDS:
		return cgroup_limit_pids(cgroup, (int64_t)value);
	default:
		return 0; /* The disk's limit is its size. */
	}
}

int quota_enforce(struct quota *quota, const struct cgroup *cgroup, struct fault *fault)
{
	for (enum quota_kind kind = 0; kind < QUOTA_COUNT; kind++) {
		int r = set_limit(cgroup, kind, quota->limits[kind].value);

		quota->limits[kind].enforced = r == 0;
		if (r < 0 && quota->limits[kind].required)
			return fault_set(
				fault, FAULT_UNSUPPORTED,
				"This machine cannot enforce %s (%s); leave it out, or see "
				"`deskbox doctor`.",
				names[kind],
				r == -EOPNOTSUPP ? "deskbox has no cgroup for it" : strerror(-r));
	}
	return 0;
}

struct disk_spec quota_disk(const struct quota *quota)
{
	uint64_t memory_mb = (uint64_t)quota->limits[QUOTA_MEMORY_MB].value;
	uint64_t disk_mb = (uint64_t)quota->limits[QUOTA_DISK_MB].value;

	if (MEMORY_FOR_FILES_MB(disk_mb) <= memory_mb)
		return (struct disk_spec){ .memory_mb = disk_mb };
	return (struct disk_spec){ .memory_mb = (memory_mb + 1) / 2, .volume_mb = disk_mb };
}

json_t *quota_limits(const struct quota *quota)
{
	json_t *limits = json_object();

	for (enum quota_kind kind = 0; kind < QUOTA_COUNT; kind++) {
		double value = quota->limits[kind].value;
		json_int_t whole = (json_int_t)value;

		json_object_set_new(limits, names[kind],
				    !quota->limits[kind].enforced ? json_null()
				    : (double)whole == value	  ? json_integer(whole)
								  : json_real(value));
	}
	return limits;
}

static json_t *count_or_null(int64_t amount, int64_t unit)
{
	return amount < 0 ? json_null() : json_integer((amount + unit - 1) / unit);
}

/* The average since the last sample, in hundredths. */
static json_t *cpus_used(struct quota *quota, const struct cgroup *cgroup)
{
	int64_t cpu_us = cgroup_cpu_time_us(cgroup);
	int64_t elapsed_ms = (int64_t)(loop_now_ms() - quota->sample_ms);

	if (cpu_us < 0)
		return json_null();
	if (elapsed_ms >= CPU_SAMPLE_MIN_MS) {
		int64_t hundredths = (cpu_us - quota->sample_cpu_us) / (elapsed_ms * 10);

		quota->cpus_used = (double)hundredths / 100;
		quota->sample_ms += (uint64_t)elapsed_ms;
		quota->sample_cpu_us = cpu_us;
	}
	return json_real(quota->cpus_used);
}

json_t *quota_usage(struct quota *quota, const struct cgroup *cgroup, const struct rootfs *rootfs)
{
	return json_pack("{so so so so}", names[QUOTA_MEMORY_MB],
			 count_or_null(cgroup_memory_bytes(cgroup), MIB), names[QUOTA_DISK_MB],
			 count_or_null(disk_usage(&rootfs->disk), MIB), names[QUOTA_CPUS],
			 cpus_used(quota, cgroup), names[QUOTA_PIDS],
			 count_or_null(cgroup_pid_count(cgroup), 1));
}
