#include "manager/headroom.h"

#include <fcntl.h>
#include <string.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"

#define FILE_MAX (64 * KIB)
#define DEPTH_MAX 64
#define UNBOUNDED (INT64_MAX / (int64_t)MIB)

/* The names on cgroup v2 and on v1. */
static const struct layout {
	const char *limit, *usage, *active, *inactive;
} layouts[] = {
	{ "memory.max", "memory.current", "active_file ", "inactive_file " },
	{ "memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file ",
	  "total_inactive_file " },
};

/* The number after the label that starts one of a file's lines, or else fallback. */
static int64_t read_number(int dir_fd, const char *path, const char *label, int64_t fallback)
{
	AUTO_BUFFER struct buffer text = { 0 };
	long long value;

	if (file_read(dir_fd, path, FILE_MAX, &text) < 0)
		return fallback;
	for (char *lines = (char *)text.data; lines;) {
		char *line = strsep(&lines, "\n");

		if (!text_after(line, label))
			continue;
		line += strlen(label);
		line += strspn(line, " ");
		if (text_parse_integer(strsep(&line, " "), 0, INT64_MAX, &value) == 0)
			return value;
	}
	return fallback;
}

static int64_t read_mb(int dir_fd, const char *path, const char *label, int64_t fallback)
{
	return read_number(dir_fd, path, label, fallback) / (int64_t)MIB;
}

static int64_t bound_by_cgroup(int fd, const struct layout *layout, int64_t free_mb)
{
	int64_t limit_mb = read_mb(fd, layout->limit, "", INT64_MAX);
	if (limit_mb == UNBOUNDED)
		return free_mb;

	/* memory.stat is slow to read, so only where it could matter. */
	int64_t left_mb = limit_mb - read_mb(fd, layout->usage, "", 0);
	if (left_mb < free_mb)
		left_mb += read_mb(fd, "memory.stat", layout->active, 0) +
			   read_mb(fd, "memory.stat", layout->inactive, 0);
	return left_mb < free_mb ? left_mb : free_mb;
}

int64_t headroom_mb(const char *meminfo_path, int cgroup_fd)
{
	int64_t free_kib = read_number(AT_FDCWD, meminfo_path, "MemAvailable:", -1);
	int64_t free_mb = free_kib < 0 ? UNBOUNDED : free_kib / (int64_t)KIB;
	AUTO_CLOSE int fd = openat(cgroup_fd, ".", O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (int depth = 0; depth < DEPTH_MAX; depth++) {
		AUTO_CLOSE int marker = openat(fd, "cgroup.procs", O_PATH | O_CLOEXEC);
		if (marker < 0)
			break;
		for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
			free_mb = bound_by_cgroup(fd, &layouts[i], free_mb);

		AUTO_CLOSE int child_fd = take_fd(&fd);
		fd = openat(child_fd, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	return free_mb < 0 ? 0 : free_mb;
}
