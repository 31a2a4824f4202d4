#include "session/pressure.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#include "common/file.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

int64_t pressure_kills(const struct cgroup *cgroup)
{
	int fd = cgroup->fds[CONTROLLER_MEMORY];

	return cgroup_number(fd, cgroup_is_v2(fd) ? "memory.events" : "memory.oom_control",
			     "oom_kill ");
}

int64_t pressure_refused_forks(const struct cgroup *cgroup)
{
	return cgroup_number(cgroup->fds[CONTROLLER_PIDS], "pids.events", "max ");
}

int64_t pressure_pids_peak(const struct cgroup *cgroup)
{
	return cgroup_number(cgroup->fds[CONTROLLER_PIDS], "pids.peak", "");
}

struct throttling pressure_throttling(const struct cgroup *cgroup)
{
	int fd = cgroup->fds[CONTROLLER_CPU];
	int64_t periods = cgroup_number(fd, "cpu.stat", "nr_periods ");
	int64_t throttled = cgroup_number(fd, "cpu.stat", "nr_throttled ");

	if (periods < 0 || throttled < 0)
		return (struct throttling){ 0 };
	return (struct throttling){ periods, throttled };
}

static int open_file(int dir_fd, const char *name)
{
	if (dir_fd < 0)
		return -EOPNOTSUPP;

	int fd = openat(dir_fd, name, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int pressure_memory_alarm(const struct cgroup *cgroup)
{
	int dir_fd = cgroup->fds[CONTROLLER_MEMORY];

	if (cgroup_is_v2(dir_fd))
		return open_file(dir_fd, "memory.events");

	AUTO_CLOSE int control_fd = open_file(dir_fd, "memory.oom_control");
	if (control_fd < 0)
		return take_fd(&control_fd);

	AUTO_CLOSE int alarm_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (alarm_fd < 0)
		return -errno;

	AUTO_FREE char *request = must_format("%d %d", alarm_fd, control_fd);
	return file_set(dir_fd, "cgroup.event_control", request) ?: take_fd(&alarm_fd);
}

int pressure_pids_alarm(const struct cgroup *cgroup)
{
	return open_file(cgroup->fds[CONTROLLER_PIDS], "pids.events");
}

int pressure_rearm(int alarm_fd)
{
	eventfd_t count;
	char byte;

	/* A cgroup's file is always readable, and urgent if it has changed since it was read. */
	if (pread(alarm_fd, &byte, sizeof(byte), 0) > 0)
		return WATCH_URGENT;
	eventfd_read(alarm_fd, &count);
	return WATCH_READ;
}
