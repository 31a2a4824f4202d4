#include "session/claim.h"

#include "common/limits.h"

/* The kernel would accept such a limit, and then kill a process or refuse every fork. */
static int check_usage(const struct quota *quota, const struct cgroup *cgroup, struct fault *fault)
{
	if ((double)cgroup_memory_bytes(cgroup) / (double)MIB <
		    quota->limits[QUOTA_MEMORY_MB].value &&
	    (double)cgroup_pid_count(cgroup) < quota->limits[QUOTA_PIDS].value)
		return 0;
	return fault_set(fault, FAULT_CAPACITY, "It uses more than the new limits already.");
}

static int change_limits(struct session *session, struct quota *quota, struct fault *fault)
{
	if (check_usage(quota, &session->cgroup, fault) < 0 ||
	    quota_enforce(quota, &session->cgroup, fault) < 0)
		return -EINVAL;
	for (enum quota_kind kind = 0; kind < QUOTA_COUNT; kind++)
		if (session->quota.limits[kind].enforced && !quota->limits[kind].enforced)
			return fault_set(fault, FAULT_UNSUPPORTED,
					 "An old limit cannot be lifted.");

	const struct disk_spec disk = quota_disk(quota);
	int r = disk_resize(&session->sandbox.rootfs.disk, &disk);
	return r < 0 ? fault_errno(fault, r, "Cannot resize the session's disk") : 0;
}

int claim_session(struct session *session, const json_t *params, struct fault *fault)
{
	struct quota quota;

	if (!stack_is_current(&session->stack))
		return fault_set(fault, FAULT_NOT_FOUND,
				 "The %s \"%s\" has been deleted or replaced.",
				 record_noun(session->stack.kind), session->stack.name);

	int r = session->background ? cgroup_set_background(&session->cgroup, false) : 0;
	if (r < 0)
		return fault_errno(fault, r, "Cannot restore the session's priority");
	session->background = false;

	if (quota_parse(&quota, params, fault) < 0 || change_limits(session, &quota, fault) < 0)
		return -EINVAL;

	/* What warming took is no part of the caller's usage. */
	quota.sample_cpu_us = cgroup_cpu_time_us(&session->cgroup);
	session->quota = quota;
	return 0;
}
