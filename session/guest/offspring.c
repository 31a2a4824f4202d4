#include "session/guest/offspring.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "common/own.h"
#include "common/text.h"

/* Enough for the pid, the longest name, the state and the parent. */
#define STAT_START_SIZE 128
#define PID_DIGITS_MAX 9

pid_t offspring_parse_parent(const char *stat, size_t size)
{
	/* "PID (NAME) S PARENT ...". A process chooses its name, but no later field has a ")". */
	const char *name_end = memrchr(stat, ')', size);
	if (!name_end)
		return -EBADMSG;

	size_t start = (size_t)(name_end - stat) + strlen(") S ");
	size_t at = start;
	pid_t parent = 0;

	for (; at < size && at - start < PID_DIGITS_MAX && stat[at] >= '0' && stat[at] <= '9'; at++)
		parent = parent * 10 + (stat[at] - '0');
	return at > start && at < size && stat[at] == ' ' ? parent : -EBADMSG;
}

static pid_t parent_of(int proc_fd, pid_t pid)
{
	char path[sizeof("2147483647/stat")];
	char stat[STAT_START_SIZE];

	snprintf(path, sizeof(path), "%u/stat", (unsigned int)pid);
	AUTO_CLOSE int fd = openat(proc_fd, path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, stat, sizeof(stat));
	return size < 0 ? -errno : offspring_parse_parent(stat, (size_t)size);
}

/* Not every kernel has /proc/PID/task/TID/children, so this looks at each process. */
static size_t kill_children(void)
{
	AUTO_CLOSEDIR DIR *proc = opendir("/proc");
	pid_t self = getpid();
	size_t count = 0;
	long long pid;

	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		if (text_parse_integer(entry->d_name, 1, INT_MAX, &pid) < 0 ||
		    parent_of(dirfd(proc), (pid_t)pid) != self)
			continue;

		/*
		 * A group dies at one stroke, which stops a fork bomb that would outrun this walk.
		 * No group reaches beyond our descendants, since the first one called setsid.
		 */
		pid_t group = getpgid((pid_t)pid);
		if (group > 1 && group != getpgrp())
			kill(-group, SIGKILL);
		count += kill((pid_t)pid, SIGKILL) == 0;
	}
	return count;
}

void offspring_kill_all(void)
{
	pid_t reaped;

	do {
		if (kill_children() > 0)
			wait(NULL);
		while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
			continue;
	} while (reaped == 0);
}
