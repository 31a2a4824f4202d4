#include "session/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"
#include "session/freezer.h"
#include "session/tree.h"

#define CPU_PERIOD_US 100000
#define CPU_QUOTA_MIN_US 1000
#define CPU_WEIGHT_V1 1024
#define CPU_WEIGHT_V2 100
#define BACKGROUND_DIVISOR 4
#define CGROUP_FILE_MAX (4 * MIB)

bool cgroup_is_v2(int fd)
{
	struct statfs status;

	return fstatfs(fd, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
}

static char *name_for(const char *id)
{
	return must_format("deskbox-%s", id);
}

int cgroup_create(struct cgroup *ret, const struct cgroup *parent, const char *id)
{
	AUTO_FREE char *name = name_for(id);
	struct cgroup cgroup = CGROUP_EMPTY;

	for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
		if (parent->fds[i] < 0)
			continue;

		bool made = mkdirat(parent->fds[i], name, 0755) == 0 || errno == EEXIST;
		int fd = made ? tree_open(parent->fds[i], name) : -errno;
		if (fd < 0) {
			cgroup_finish(&cgroup);
			return fd;
		}
		cgroup.fds[i] = fd;
	}
	*ret = cgroup;
	return 0;
}

void cgroup_finish(struct cgroup *cgroup)
{
	for (size_t i = 0; i < CONTROLLER_COUNT; i++)
		close_fd(&cgroup->fds[i]);
}

/* The pid may have been reused since it was listed, so it is pinned and then checked again. */
static void kill_if_member(pid_t pid, const char *name)
{
	AUTO_FREE char *path = must_format("/proc/%d/cgroup", pid);
	AUTO_BUFFER struct buffer membership = { 0 };
	AUTO_CLOSE int pidfd = pidfd_open(pid, 0);

	if (pidfd >= 0 && file_read(AT_FDCWD, path, CGROUP_FILE_MAX, &membership) == 0 &&
	    strstr((const char *)membership.data, name))
		pidfd_send_signal(pidfd, SIGKILL, NULL, 0);
}

static void kill_members(int parent_fd, const char *name)
{
	AUTO_BUFFER struct buffer members = { 0 };
	AUTO_CLOSE int fd = tree_open(parent_fd, name);
	long long pid;

	if (file_set(fd, "cgroup.kill", "1") == 0 ||
	    file_read(fd, "cgroup.procs", CGROUP_FILE_MAX, &members) < 0)
		return;
	for (char *rest = (char *)members.data; rest;)
		if (text_parse_integer(strsep(&rest, "\n"), 1, INT32_MAX, &pid) == 0)
			kill_if_member((pid_t)pid, name);
}

int cgroup_remove(const struct cgroup *parent, const char *id)
{
	AUTO_FREE char *name = name_for(id);
	int r = 0;

	for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
		if (parent->fds[i] < 0 || unlinkat(parent->fds[i], name, AT_REMOVEDIR) == 0 ||
		    errno == ENOENT)
			continue;
		r = -errno;
		kill_members(parent->fds[i], name);
		if (i == CONTROLLER_FREEZER) {
			AUTO_CLOSE int fd = tree_open(parent->fds[i], name);

			(void)freezer_thaw(fd);
		}
	}
	return r;
}

int cgroup_join(const struct cgroup *cgroup)
{
	bool in_v2 = false;
	int r = 0;

	for (size_t i = 0; i < CONTROLLER_COUNT && r == 0; i++) {
		int fd = cgroup->fds[i];

		if (fd < 0)
			continue;

		/* Moving one's own thread avoids a lock that stops every fork on the machine. */
		if (!cgroup_is_v2(fd)) {
			r = file_set(fd, "tasks", "0");
		} else if (!in_v2) {
			r = file_set(fd, "cgroup.procs", "0");
			in_v2 = true;
		}
	}
	return r;
}

static int set_number(int fd, const char *file, int64_t value)
{
	AUTO_FREE char *text = must_format("%" PRId64, value);

	return fd < 0 ? -EOPNOTSUPP : file_set(fd, file, text);
}

int cgroup_limit_memory(const struct cgroup *cgroup, int64_t bytes)
{
	int fd = cgroup->fds[CONTROLLER_MEMORY];
	bool v2 = cgroup_is_v2(fd);

	/* On v1 the limit cannot rise past the one that includes swap. */
	if (!v2)
		set_number(fd, "memory.memsw.limit_in_bytes", -1);

	int r = set_number(fd, v2 ? "memory.max" : "memory.limit_in_bytes", bytes);
	if (r < 0)
		return r;

	/* Or a hog would go on in swap. A kernel that does not count swap has no such file. */
	r = v2 ? set_number(fd, "memory.swap.max", 0)
	       : set_number(fd, "memory.memsw.limit_in_bytes", bytes);
	return r == -ENOENT ? 0 : r;
}

int cgroup_limit_pids(const struct cgroup *cgroup, int64_t count)
{
	return set_number(cgroup->fds[CONTROLLER_PIDS], "pids.max", count);
}

int cgroup_limit_cpus(const struct cgroup *cgroup, double cpus)
{
	int fd = cgroup->fds[CONTROLLER_CPU];
	int64_t quota_us = (int64_t)(cpus * CPU_PERIOD_US);

	if (quota_us < CPU_QUOTA_MIN_US)
		return -ERANGE;
	if (cgroup_is_v2(fd)) {
		AUTO_FREE char *text = must_format("%" PRId64 " %d", quota_us, CPU_PERIOD_US);

		return file_set(fd, "cpu.max", text);
	}

	int r = set_number(fd, "cpu.cfs_period_us", CPU_PERIOD_US);
	return r < 0 ? r : set_number(fd, "cpu.cfs_quota_us", quota_us);
}

int cgroup_set_background(const struct cgroup *cgroup, bool background)
{
	int fd = cgroup->fds[CONTROLLER_CPU];
	bool v2 = cgroup_is_v2(fd);
	int64_t usual = v2 ? CPU_WEIGHT_V2 : CPU_WEIGHT_V1;

	return set_number(fd, v2 ? "cpu.weight" : "cpu.shares",
			  background ? usual / BACKGROUND_DIVISOR : usual);
}

int64_t cgroup_number(int fd, const char *file, const char *label)
{
	AUTO_BUFFER struct buffer text = { 0 };
	long long value;

	int r = fd < 0 ? -EOPNOTSUPP : file_read(fd, file, CGROUP_FILE_MAX, &text);
	if (r < 0)
		return r;

	const char *digits = NULL;
	for (char *rest = (char *)text.data; rest && !digits;)
		digits = text_after(strsep(&rest, "\n"), label);
	r = digits ? text_parse_integer(digits, 0, INT64_MAX, &value) : -EINVAL;
	return r < 0 ? r : value;
}

int64_t cgroup_memory_bytes(const struct cgroup *cgroup)
{
	int fd = cgroup->fds[CONTROLLER_MEMORY];

	return cgroup_number(fd, cgroup_is_v2(fd) ? "memory.current" : "memory.usage_in_bytes", "");
}

int64_t cgroup_pid_count(const struct cgroup *cgroup)
{
	return cgroup_number(cgroup->fds[CONTROLLER_PIDS], "pids.current", "");
}

int64_t cgroup_cpu_time_us(const struct cgroup *cgroup)
{
	int fd = cgroup->fds[CONTROLLER_CPUACCT];

	if (cgroup_is_v2(fd))
		return cgroup_number(fd, "cpu.stat", "usage_usec ");

	int64_t nanoseconds = cgroup_number(fd, "cpuacct.usage", "");
	return nanoseconds < 0 ? nanoseconds : nanoseconds / 1000;
}
