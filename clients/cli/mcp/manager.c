#include "clients/cli/mcp/manager.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "clients/cli/endpoint.h"
#include "clients/cli/environment.h"
#include "common/log.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/state.h"

#define START_TIMEOUT_MS 60000
#define REMOVAL_DESCRIPTORS 16

/* Returns NULL for a user with no home. */
static char *find_data_dir(const char *state_dir)
{
	AUTO_FREE char *usual = state_default_dir();
	const char *chosen = state_dir ?: environment_get("DESKBOX_STATE_DIR") ?: usual;

	return chosen ? state_data_dir(chosen) : NULL;
}

static int make_state_dir(struct mcp_manager *manager, struct fault *fault)
{
	AUTO_FREE char *path =
		must_format("%s/deskbox-mcp-XXXXXX", environment_get("TMPDIR") ?: "/tmp");

	if (!mkdtemp(path))
		return fault_errno(fault, -errno, "Cannot make %s", path);
	manager->state_dir = take_ptr(&path);
	return 0;
}

static pid_t spawn(const char *state_dir, const char *data_dir, int output_fd)
{
	const char *const argv[] = {
		"deskbox",     "serve",	  "--listen=127.0.0.1:0",	  "--pool=0",
		"--state-dir", state_dir, data_dir ? "--data-dir" : NULL, data_dir,
		NULL,
	};
	const int fds[] = { -1, output_fd, STDERR_FILENO };

	pid_t pid = spawn_fork();
	if (pid != 0)
		return pid;
	if (spawn_arrange(fds, ARRAY_SIZE(fds), NULL) == 0)
		execv("/proc/self/exe", (char *const *)argv);
	_exit(EXIT_FAILURE);
}

static void stop(struct mcp_manager *manager)
{
	if (manager->pid > 0 && kill(manager->pid, SIGTERM) == 0)
		TEMP_FAILURE_RETRY(waitpid(manager->pid, NULL, 0));
	manager->pid = 0;
}

/* It prints one line, once it serves. */
static int start(struct mcp_manager *manager, const char *data_dir, struct fault *fault)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fault_errno(fault, -errno, "Cannot start a manager");

	AUTO_CLOSE int output_fd = ends[0];
	struct pollfd output = { .fd = output_fd, .events = POLLIN };
	pid_t pid = spawn(manager->state_dir, data_dir, ends[1]);
	close(ends[1]);
	if (pid < 0)
		return fault_errno(fault, pid, "Cannot start a manager");

	manager->pid = pid;
	if (TEMP_FAILURE_RETRY(poll(&output, 1, START_TIMEOUT_MS)) > 0 && (output.revents & POLLIN))
		return 0;
	stop(manager);
	return fault_set(fault, FAULT_INTERNAL,
			 "The sandbox's manager did not start. This server's log says why, and "
			 "`deskbox doctor` tells the person what to fix.");
}

int mcp_manager_ensure(struct mcp_manager *manager, const char *usual_state_dir,
		       struct fault *fault)
{
	if (manager->pid > 0 && waitpid(manager->pid, NULL, WNOHANG) == 0)
		return 0;
	manager->pid = 0;

	/* It is another manager's, or stale. */
	unsetenv("DESKBOX_TOKEN");

	AUTO_FREE char *data_dir = find_data_dir(usual_state_dir);
	int r = manager->state_dir ? 0 : make_state_dir(manager, fault);
	return r < 0 ? r : start(manager, data_dir, fault);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

void mcp_manager_finish(struct mcp_manager *manager)
{
	AUTO_FREE char *state_dir = take_ptr(&manager->state_dir);

	stop(manager);
	if (state_dir && nftw(state_dir, remove_entry, REMOVAL_DESCRIPTORS,
			      FTW_DEPTH | FTW_PHYS | FTW_MOUNT) < 0)
		log_errno(-errno, "Cannot remove %s", state_dir);
}
