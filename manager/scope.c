#include "manager/scope.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/text.h"

/* Set for the second run, so that there is no third. */
#define NO_SCOPE_VARIABLE "DESKBOX_NO_SCOPE"

#define TRIAL_TIMEOUT_S 10
#define CGROUP_FILE_MAX (4 * MIB)

/* Returns the directory of our cgroup, to be freed, or NULL unless v2 is all that there is. */
static char *own_cgroup(void)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (access("/sys/fs/cgroup/cgroup.controllers", F_OK) < 0 ||
	    file_read(AT_FDCWD, "/proc/self/cgroup", CGROUP_FILE_MAX, &text) < 0)
		return NULL;
	for (char *rest = (char *)text.data; rest;) {
		const char *path = text_after(strsep(&rest, "\n"), "0::");

		if (path)
			return must_format("/sys/fs/cgroup%s", path);
	}
	return NULL;
}

static bool needs_scope(void)
{
	AUTO_FREE char *path = own_cgroup();
	AUTO_FREE char *alone = must_format("%d\n", getpid());
	AUTO_BUFFER struct buffer members = { 0 };

	/* Outside its service, this process would escape whoever stops or limits that. */
	if (!path || text_equal(strrchr(path, '.'), ".service"))
		return false;
	if (access(path, W_OK) < 0)
		return true;

	/* Only the root has no type, and it may hold both processes and limited children. */
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return faccessat(fd, "cgroup.type", F_OK, 0) == 0 &&
	       file_read(fd, "cgroup.procs", CGROUP_FILE_MAX, &members) == 0 &&
	       !text_equal((const char *)members.data, alone);
}

static void exec_in_scope(const char *program, char *const *arguments)
{
	/* Without a description, systemd would log the arguments, which may hold a password. */
	const char *const head[] = {
		"systemd-run",
		geteuid() == 0 ? "--system" : "--user",
		"--scope",
		"--quiet",
		"--description=deskbox",
		"-p",
		"Delegate=yes",
		"--",
		program,
	};
	size_t count = 0;

	while (arguments[count])
		count++;

	AUTO_FREE char **argv = must_alloc(sizeof(head) + (count + 1) * sizeof(*argv));
	memcpy(argv, head, sizeof(head));
	memcpy(argv + ARRAY_SIZE(head), arguments, (count + 1) * sizeof(*argv));
	execvp(argv[0], argv);
}

/* After the exec there is no way back, so systemd is first asked for a scope that runs nothing. */
static bool can_get_scope(void)
{
	const int nowhere[] = { -1, -1, -1 };
	int status;

	pid_t pid = spawn_fork();
	if (pid == 0) {
		alarm(TRIAL_TIMEOUT_S);
		if (spawn_arrange(nowhere, ARRAY_SIZE(nowhere), NULL) == 0)
			exec_in_scope("true", (char *const[]){ NULL });
		_exit(EXIT_FAILURE);
	}
	return pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
}

/* Some versions of systemd-run expand variables in a command, and others take "$$" as it is. */
static bool passes_unchanged(const char *program, char *const *arguments)
{
	for (; *arguments; arguments++)
		if (strchr(*arguments, '$'))
			return false;
	return !strchr(program, '$');
}

void scope_enter(char *const *arguments)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);

	if (!getenv(NO_SCOPE_VARIABLE) && self && passes_unchanged(self, arguments) &&
	    needs_scope() && can_get_scope() && setenv(NO_SCOPE_VARIABLE, "1", 1) == 0)
		exec_in_scope(self, arguments);
}
