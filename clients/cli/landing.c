#include "clients/cli/landing.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/own.h"
#include "common/text.h"

#define DIRECTORY_FLAGS (O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* Returns the directory that holds name. */
static int open_parent(int root_fd, const char *name)
{
	AUTO_FREE char *copy = must_strdup(name);
	AUTO_CLOSE int fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);

	for (char *rest = copy; fd >= 0;) {
		const char *part = strsep(&rest, "/");

		if (!part[0] || text_equal(part, ".") || text_equal(part, ".."))
			return -EXDEV;
		if (!rest)
			return take_fd(&fd);

		int next = openat(fd, part, O_PATH | DIRECTORY_FLAGS);
		close_fd(&fd);
		fd = next;
	}
	return -errno;
}

int landing_make_directory(int root_fd, const char *name)
{
	struct stat status;

	AUTO_CLOSE int parent = open_parent(root_fd, name);
	if (parent < 0)
		return parent;
	if (mkdirat(parent, basename(name), S_IRWXU) == 0)
		return 1;
	if (errno != EEXIST || fstatat(parent, basename(name), &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	return S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;
}

int landing_close_directory(int root_fd, const char *name, mode_t mode)
{
	AUTO_CLOSE int parent = open_parent(root_fd, name);
	if (parent < 0)
		return parent;

	AUTO_CLOSE int fd = openat(parent, basename(name), O_RDONLY | DIRECTORY_FLAGS);
	return fd < 0 || fchmod(fd, mode & ACCESSPERMS) < 0 ? -errno : 0;
}

/* As open_parent. A rename would take the place of a device or a socket too. */
static int open_parent_to_replace(int root_fd, const char *name)
{
	struct stat status;

	AUTO_CLOSE int parent = open_parent(root_fd, name);
	if (parent >= 0 && fstatat(parent, basename(name), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EEXIST;
	return take_fd(&parent);
}

int landing_open_file(int root_fd, const char *name, struct staging *staging)
{
	int parent = open_parent_to_replace(root_fd, name);

	return parent < 0 ? parent : staging_open(staging, parent);
}

int landing_commit_file(struct staging *staging, const char *name, mode_t mode)
{
	return staging_commit(staging, basename(name), mode & ACCESSPERMS);
}

int landing_make_link(int root_fd, const char *name, const char *target)
{
	AUTO_CLOSE int parent = open_parent_to_replace(root_fd, name);

	return parent < 0 ? parent : staging_symlink(parent, basename(name), target);
}
