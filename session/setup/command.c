#include "session/setup/command.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/log.h"
#include "common/own.h"
#include "common/spawn.h"

char *command_find(const char *name)
{
	AUTO_FREE char *list = must_format("%s:/usr/sbin:/sbin", getenv("PATH") ?: "/usr/bin");

	for (char *rest = list, *directory; (directory = strsep(&rest, ":"));) {
		AUTO_FREE char *path = must_format("%s/%s", directory, name);

		if (directory[0] == '/' && access(path, X_OK) == 0)
			return take_ptr(&path);
	}
	return NULL;
}

static int open_input(const char *text)
{
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);

	int r = fd < 0 ? -errno : file_write_all(fd, text, strlen(text));
	if (r < 0)
		return r;
	return lseek(fd, 0, SEEK_SET) < 0 ? -errno : take_fd(&fd);
}

static _Noreturn void become(const struct command *command, const char *path, int input_fd)
{
	const int fds[] = { command->input ? input_fd : STDIN_FILENO,
			    command->input ? -1 : STDOUT_FILENO, STDERR_FILENO };
	size_t count = 0;

	while (command->argv[count])
		count++;

	const char **argv = must_alloc((count + 2) * sizeof(*argv));
	memcpy((void *)(argv + 1), (const void *)command->argv, count * sizeof(*argv));

	/* sudo gets the bare name, and looks in its own safe PATH. */
	if (command->as_root && geteuid() != 0)
		argv[0] = "sudo";
	else
		*++argv = path;

	if (spawn_arrange(fds, ARRAY_SIZE(fds), NULL) == 0)
		execvp(argv[0], (char *const *)argv);
	log_errno(-errno, "Cannot run %s", argv[0]);
	_exit(EXIT_FAILURE);
}

int command_run(const struct command *command, struct fault *fault)
{
	const char *name = command->argv[0];
	int status;

	AUTO_FREE char *path = command_find(name);
	if (!path)
		return fault_set(fault, FAULT_UNSUPPORTED, "The program %s is missing.", name);

	AUTO_CLOSE int input_fd = open_input(command->input ?: "");
	fflush(stdout);
	pid_t pid = input_fd < 0 ? input_fd : spawn_fork();
	if (pid == 0)
		become(command, path, input_fd);
	if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return fault_errno(fault, pid < 0 ? pid : -errno, "Cannot run %s", name);
	if (status != 0)
		return fault_set(fault, FAULT_SETUP_FAILED,
				 "%s failed with status %d, so the set-up is not complete.", name,
				 spawn_exit_code(status));
	return 0;
}
