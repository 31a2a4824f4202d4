#include "session/guest/regular.h"

#include <fcntl.h>

#include "common/own.h"
#include "session/guest/path.h"

int regular_check(const struct stat *status, const char *verb, const char *path,
		  struct fault *fault)
{
	if (S_ISREG(status->st_mode))
		return 0;
	if (S_ISDIR(status->st_mode))
		return path_fault(fault, -EISDIR, verb, path);
	return path_refuse(fault, FAULT_INVALID_PATH, verb, path,
			   "it is a %s and not a regular file, so use a command",
			   S_ISFIFO(status->st_mode)   ? "FIFO"
			   : S_ISSOCK(status->st_mode) ? "socket"
						       : "device");
}

/*
 * Looks before opening, since even opening a FIFO disturbs its writer, and again afterwards, since
 * the path may have changed in between.
 */
int regular_open(const char *path, struct stat *ret_status, struct fault *fault)
{
	if (stat(path, ret_status) < 0)
		return path_fault(fault, -errno, "read", path);
	if (regular_check(ret_status, "read", path, fault) < 0)
		return -EINVAL;

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, ret_status) < 0)
		return path_fault(fault, -errno, "read", path);
	return regular_check(ret_status, "read", path, fault) < 0 ? -EINVAL : take_fd(&fd);
}
