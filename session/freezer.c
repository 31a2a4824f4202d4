#include "session/freezer.h"

#include <poll.h>
#include <string.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

/* v1 has nothing to wait on. */
#define LOOK_INTERVAL_MS 1
#define MEMBERS_SIZE_MAX (16 * MIB)

int freezer_thaw(int fd)
{
	return cgroup_is_v2(fd) ? file_set(fd, "cgroup.freeze", "0")
				: file_set(fd, "freezer.state", "THAWED");
}

/* Returns 1 once all have stopped. On v1, asking again catches what was missed the last time. */
static int try_freeze(int fd)
{
	AUTO_BUFFER struct buffer state = { 0 };
	bool v2 = cgroup_is_v2(fd);

	int r = v2 ? file_set(fd, "cgroup.freeze", "1") : file_set(fd, "freezer.state", "FROZEN");
	if (r == 0)
		r = file_read(fd, v2 ? "cgroup.events" : "freezer.state", KIB, &state);
	if (r != 0)
		return r;
	return strstr((const char *)state.data, v2 ? "frozen 1" : "FROZEN") != NULL;
}

int freezer_freeze(const struct cgroup *cgroup)
{
	int fd = cgroup->fds[CONTROLLER_FREEZER];
	uint64_t deadline_ms = loop_now_ms() + FREEZER_TIMEOUT_MS;
	int r;

	if (fd < 0)
		return -EOPNOTSUPP;
	while ((r = try_freeze(fd)) == 0 && loop_now_ms() < deadline_ms)
		poll(NULL, 0, LOOK_INTERVAL_MS);
	if (r > 0)
		return 0;
	(void)freezer_thaw(fd);
	return r < 0 ? r : -ETIMEDOUT;
}

int freezer_list(const struct cgroup *cgroup, void (*visit)(pid_t pid, void *context),
		 void *context)
{
	AUTO_BUFFER struct buffer members = { 0 };
	long long pid;

	int r = file_read(cgroup->fds[CONTROLLER_FREEZER], "cgroup.procs", MEMBERS_SIZE_MAX,
			  &members);
	if (r < 0)
		return r;
	for (char *rest = (char *)members.data; rest;)
		if (text_parse_integer(strsep(&rest, "\n"), 1, INT32_MAX, &pid) == 0)
			visit((pid_t)pid, context);
	return 0;
}
