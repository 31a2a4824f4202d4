#include "session/program.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/log.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/text.h"

/* Linux 6.3 added it, and may be set to refuse executing a memfd without it. */
#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

static const struct {
	const char *name;
	bool runs_inside;
} programs[PROGRAM_COUNT] = {
	[PROGRAM_KEEPER] = { "deskbox-keeper", false },
	[PROGRAM_GUEST] = { "deskbox-guest", true },
	[PROGRAM_PAGE] = { "deskbox-page", true },
	[PROGRAM_DISPLAY] = { "deskbox-display", false },
	[PROGRAM_PROXY] = { "deskbox-proxy", false },
	[PROGRAM_STORE] = { "deskbox-store", false },
};

static const char *const kept_variables[] = { "ASAN_OPTIONS=", "LSAN_OPTIONS=", "UBSAN_OPTIONS=" };

const char *program_name(enum program_id id)
{
	return programs[id].name;
}

int program_seal(int fd, const char *name)
{
	unsigned int flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
	off_t offset = 0;
	ssize_t n;

	AUTO_CLOSE int copy = memfd_create(name, flags | MFD_EXEC);
	if (copy < 0 && errno == EINVAL)
		copy = memfd_create(name, flags);
	if (copy < 0)
		return -errno;

	while ((n = sendfile(copy, fd, &offset, INT_MAX)) > 0)
		;
	if (n < 0 || fchmod(copy, 0555) < 0 ||
	    fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
		return -errno;
	return take_fd(&copy);
}

int program_open(enum program_id id, struct fault *fault)
{
	const char *name = programs[id].name;
	struct stat status;

	AUTO_CLOSE int fd = spawn_open_beside_self(name, O_RDONLY);
	if (fd < 0 || fstat(fd, &status) < 0)
		return fault_errno(fault, fd < 0 ? fd : -errno,
				   "Cannot open %s, which `make` builds", name);

	/* A build under a strict umask could not be run by a session's users where it lies. */
	if (!programs[id].runs_inside && (status.st_mode & S_IXOTH))
		return take_fd(&fd);

	int copy = program_seal(fd, name);
	return copy < 0 ? fault_errno(fault, copy, "Cannot copy %s into memory", name) : copy;
}

static int set_limits(rlim_t open_files)
{
	const struct rlimit none = { 0, 0 };
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0)
		return -errno;
	files.rlim_cur = open_files < files.rlim_max ? open_files : files.rlim_max;

	/* A real-time priority, which the operator's account may allow, would escape the CPU limit.
	 */
	if (setrlimit(RLIMIT_NOFILE, &files) < 0 || setrlimit(RLIMIT_CORE, &none) < 0 ||
	    setrlimit(RLIMIT_RTPRIO, &none) < 0 || setrlimit(RLIMIT_NICE, &none) < 0)
		return -errno;
	return 0;
}

static char *find_variable(const char *prefix)
{
	for (char **variable = environ; *variable; variable++)
		if (text_after(*variable, prefix))
			return *variable;
	return NULL;
}

int program_exec(const struct program_run *run)
{
	char *environment[ARRAY_SIZE(kept_variables) + 2] = { NULL };
	size_t count = 0;
	int program_fd = run->program_fd;

	for (size_t i = 0; i < ARRAY_SIZE(kept_variables); i++) {
		environment[count] = find_variable(kept_variables[i]);
		count += environment[count] != NULL;
	}
	environment[count] = run->shares_log ? log_variable() : NULL;

	int r = spawn_arrange(run->fds, run->fd_count, &program_fd);
	if (r == 0)
		r = set_limits(run->open_files);
	if (r < 0)
		return r;
	fexecve(program_fd, (char *const *)run->argv, environment);
	return -errno;
}

int process_adopt(struct process *ret, pid_t pid)
{
	if (pid < 0)
		return pid;

	struct process process = { pid, pidfd_open(pid, 0) };
	if (process.pidfd < 0) {
		int r = -errno;

		process_finish(&process);
		return r;
	}
	*ret = process;
	return 0;
}

bool process_await(const struct process *process, int timeout_s)
{
	struct pollfd ended = { .fd = process->pidfd, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&ended, 1, timeout_s * 1000)) == 1;
}

int process_finish(struct process *process)
{
	int status = 0;

	if (process->pid > 0) {
		kill(process->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0));
	}
	close_fd(&process->pidfd);
	process->pid = 0;
	return spawn_exit_code(status);
}
