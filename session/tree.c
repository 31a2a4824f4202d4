#include "session/tree.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "common/own.h"
#include "common/text.h"

struct copy {
	int to_fd;
	int depth;
};

int tree_open(int dir_fd, const char *name)
{
	int fd = openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int tree_list(int dir_fd, int (*visit)(int dir_fd, const char *name, void *context), void *context)
{
	AUTO_CLOSE int fd = tree_open(dir_fd, ".");
	if (fd < 0)
		return fd;

	AUTO_CLOSEDIR DIR *dir = fdopendir(fd);
	if (!dir)
		return -errno;
	take_fd(&fd);

	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;

		int r = visit(dir_fd, entry->d_name, context);
		if (r < 0)
			return r;
	}
	return 0;
}

static int copy_link(int from_fd, int to_fd, const char *name)
{
	char target[PATH_MAX];

	ssize_t length = readlinkat(from_fd, name, target, sizeof(target) - 1);
	if (length < 0)
		return -errno;
	target[length] = '\0';
	return symlinkat(target, to_fd, name) < 0 ? -errno : 0;
}

static int copy_file(int from_fd, int to_fd, const char *name, const struct stat *status)
{
	AUTO_CLOSE int in = openat(from_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (in < 0)
		return -errno;

	mode_t mode = status->st_mode & S_IXOTH ? 0755 : 0644;
	AUTO_CLOSE int out = openat(to_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (out < 0)
		return -errno;

	ssize_t n;
	while ((n = sendfile(out, in, NULL, INT_MAX)) > 0)
		;
	return n < 0 ? -errno : 0;
}

static int copy_entry(int from_fd, const char *name, void *context);

static int copy_directory(int from_fd, const char *name, const struct copy *copy)
{
	if (copy->depth == TREE_DEPTH_MAX)
		return -ELOOP;
	if (mkdirat(copy->to_fd, name, 0755) < 0 && errno != EEXIST)
		return -errno;

	AUTO_CLOSE int in = tree_open(from_fd, name);
	AUTO_CLOSE int out = tree_open(copy->to_fd, name);
	if (in < 0 || out < 0)
		return in < 0 ? in : out;
	return tree_list(in, copy_entry, &(struct copy){ out, copy->depth + 1 });
}

static int copy_entry(int from_fd, const char *name, void *context)
{
	const struct copy *copy = context;
	struct stat status;

	if (fstatat(from_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -errno;
	if (S_ISLNK(status.st_mode))
		return copy_link(from_fd, copy->to_fd, name);
	if (!(status.st_mode & S_IROTH))
		return 0;
	if (S_ISREG(status.st_mode))
		return copy_file(from_fd, copy->to_fd, name, &status);
	if (S_ISDIR(status.st_mode) && (status.st_mode & S_IXOTH))
		return copy_directory(from_fd, name, copy);
	return 0;
}

int tree_copy_public(int from_fd, int to_fd, const char *name)
{
	return copy_entry(from_fd, name, &(struct copy){ .to_fd = to_fd });
}

static int remove_entry(int dir_fd, const char *name, void *context)
{
	(void)context;
	return tree_remove(dir_fd, name);
}

int tree_remove(int dir_fd, const char *name)
{
	if (unlinkat(dir_fd, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return -errno;

	AUTO_CLOSE int fd = tree_open(dir_fd, name);
	int r = fd < 0 ? fd : tree_list(fd, remove_entry, NULL);
	if (r < 0)
		return r;
	return unlinkat(dir_fd, name, AT_REMOVEDIR) < 0 ? -errno : 0;
}
