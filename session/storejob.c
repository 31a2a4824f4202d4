#include "session/storejob.h"

#include <assert.h>

#include "common/log.h"
#include "common/own.h"
#include "common/spawn.h"
#include "session/catalog.h"
#include "session/program.h"
#include "session/tree.h"

#define STORE_OPEN_FILES 4096

pid_t storejob_start(const struct storejob *job)
{
	int fds[SPAWN_FDS_MAX] = {
		[STDIN_FILENO] = -1,
		[STDOUT_FILENO] = -1,
		[STDERR_FILENO] = STDERR_FILENO,
		[STORE_FD_CALLER] = job->caller_fd,
		[STORE_FD_DATA] = job->data_fd,
	};

	assert(STORE_FD_MORE + job->more_count <= ARRAY_SIZE(fds));
	for (size_t i = 0; i < job->more_count; i++)
		fds[STORE_FD_MORE + i] = job->more_fds[i];

	pid_t pid = spawn_fork();
	if (pid != 0)
		return pid;

	const struct program_run run = {
		.program_fd = job->program_fd,
		.argv = (const char *const[]){ program_name(PROGRAM_STORE), job->verb, NULL },
		.fds = fds,
		.fd_count = STORE_FD_MORE + job->more_count,
		.open_files = STORE_OPEN_FILES,
		.shares_log = true,
	};
	log_errno(program_exec(&run), "cannot run %s", run.argv[0]);
	_exit(EXIT_FAILURE);
}

static bool has_entries(int data_fd, const char *path)
{
	AUTO_CLOSE int fd = tree_open(data_fd, path);

	return fd >= 0 && tree_check_empty(fd) == -ENOTEMPTY;
}

void storejob_collect(int program_fd, int data_fd)
{
	const struct storejob job = {
		.verb = "collect",
		.program_fd = program_fd,
		.data_fd = data_fd,
		.caller_fd = -1,
	};

	if (!has_entries(data_fd, CATALOG_DIR "/" CATALOG_LAYERS) &&
	    !has_entries(data_fd, CATALOG_DIR "/" CATALOG_TRASH))
		return;

	pid_t pid = storejob_start(&job);
	if (pid < 0)
		log_errno(pid, "cannot have the store's unused layers removed");
}
