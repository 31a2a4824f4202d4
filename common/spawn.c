#include "common/spawn.h"

#include <assert.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/own.h"

static void reset_signals(void)
{
	const uint64_t default_action[4] = { 0 };
	sigset_t none;

	/* Not signal(): glibc refuses its own two, which its posix_spawn leaves ignored. */
	for (int number = 1; number < NSIG; number++)
		syscall(SYS_rt_sigaction, number, default_action, NULL, NSIG / 8);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

int spawn_arrange(const int *fds, size_t count, int *keep)
{
	int parked[SPAWN_FDS_MAX];

	assert(count <= SPAWN_FDS_MAX);
	if (keep && (*keep = fcntl(*keep, F_DUPFD_CLOEXEC, (int)count)) < 0)
		return -errno;

	/* First above all the targets, so that no source is overwritten before its turn. */
	for (size_t i = 0; i < count; i++) {
		AUTO_CLOSE int null_fd = fds[i] < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;

		parked[i] = fcntl(fds[i] < 0 ? null_fd : fds[i], F_DUPFD_CLOEXEC, (int)count);
		if (parked[i] < 0)
			return -errno;
	}
	for (size_t i = 0; i < count; i++) {
		if (dup2(parked[i], (int)i) < 0)
			return -errno;
		close(parked[i]);
	}
	if (close_range((unsigned int)count, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
		return -errno;

	reset_signals();
	return 0;
}

pid_t spawn_fork(void)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	pid_t pid = fork();
	if (pid < 0)
		pid = -errno;
	if (pid != 0)
		sigprocmask(SIG_SETMASK, &before, NULL);
	return pid;
}

int spawn_become(uid_t uid, gid_t gid)
{
	if (setgroups(0, NULL) < 0 || setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
		return -errno;
	return 0;
}

int spawn_exit_code(int status)
{
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int spawn_open_beside_self(const char *relative, int flags)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	if (!self)
		return -errno;

	AUTO_FREE char *path = must_format("%s/%s", dirname(self), relative);
	int fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}
