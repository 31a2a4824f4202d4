#include "session/utility.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/spawn.h"
#include "session/program.h"

#define EXIT_CANNOT_RUN 127

static const char *const directories[] = { "/usr/sbin", "/usr/bin", "/usr/local/sbin",
					   "/usr/local/bin" };

char *utility_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		AUTO_FREE char *path = must_format("%s/%s", directories[i], name);

		if (access(path, X_OK) == 0)
			return take_ptr(&path);
	}
	return NULL;
}

/* By its path and not by a descriptor, since it may be a script: Ubuntu's ldconfig is. */
static void run_child(const char *path, const char *const *argv, int output_fd, int file_fd)
{
	static const char *const environment[] = { "PATH=/usr/sbin:/usr/bin", NULL };
	const int fds[] = { -1, output_fd, output_fd, file_fd };

	if (spawn_arrange(fds, ARRAY_SIZE(fds), NULL) == 0 && chdir("/") == 0)
		execve(path, (char *const *)argv, (char *const *)environment);
	_exit(EXIT_CANNOT_RUN);
}

/* Returns its exit code. */
static int run(const char *path, const char *const *argv, int output_fd, int file_fd)
{
	struct process process;

	pid_t pid = spawn_fork();
	if (pid == 0)
		run_child(path, argv, output_fd, file_fd);

	int r = process_adopt(&process, pid);
	if (r < 0)
		return r;

	bool in_time = process_await(&process, UTILITY_TIMEOUT_S);
	int code = process_finish(&process);
	return in_time ? code : -ETIMEDOUT;
}

int utility_run(const char *const *argv, int file_fd, struct buffer *out, struct fault *fault)
{
	AUTO_FREE char *path = utility_find(argv[0]);
	if (!path) {
		fault_format(fault, FAULT_UNSUPPORTED, "The program %s is missing.", argv[0]);
		return -ENOENT;
	}

	AUTO_CLOSE int output_fd = memfd_create(argv[0], MFD_CLOEXEC);
	int code = output_fd < 0 ? -errno : run(path, argv, output_fd, file_fd);
	if (code < 0)
		return fault_errno(fault, code, "Cannot run %s", path);

	size_t start = out->size;
	int r = lseek(output_fd, 0, SEEK_SET) < 0
			? -errno
			: file_read_all(output_fd, UTILITY_OUTPUT_MAX, out);
	if (r < 0)
		return fault_errno(fault, r, "Cannot read what %s printed", path);
	if (code == 0)
		return 0;

	const char *text = (const char *)out->data + start;
	text += strspn(text, "\n");
	return fault_set(fault, FAULT_INTERNAL, "%s failed with status %d (%.*s).", path, code,
			 (int)strcspn(text, "\n"), text);
}
