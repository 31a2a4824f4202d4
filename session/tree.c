#include "session/tree.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/buffer.h"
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

	for (;;) {
		errno = 0;

		const struct dirent *entry = readdir(dir);
		if (!entry)
			return -errno;
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;

		int r = visit(dir_fd, entry->d_name, context);
		if (r < 0)
			return r;
	}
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

static int refuse_entry(int dir_fd, const char *name, void *context)
{
	(void)dir_fd;
	(void)name;
	(void)context;
	return -ENOTEMPTY;
}

int tree_check_empty(int dir_fd)
{
	return tree_list(dir_fd, refuse_entry, NULL);
}

static int open_strictly(int dir_fd, const char *path, uint64_t resolve)
{
	struct open_how how = {
		.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
		.resolve = resolve | RESOLVE_NO_SYMLINKS,
	};

	long fd = syscall(SYS_openat2, dir_fd, path, &how, sizeof(how));
	return fd < 0 ? -errno : (int)fd;
}

int tree_open_beneath(int dir_fd, const char *path)
{
	return open_strictly(dir_fd, path, RESOLVE_IN_ROOT);
}

bool tree_is_absent(int result)
{
	return result == -ENOENT || result == -ENOTDIR || result == -ELOOP;
}

char *tree_path(int fd)
{
	AUTO_FREE char *handle = must_format("/proc/self/fd/%d", fd);
	char path[PATH_MAX];

	ssize_t length = readlink(handle, path, sizeof(path));
	return length < 0 ? NULL : must_format("%.*s", (int)length, path);
}

int tree_reopen(int dir_fd)
{
	AUTO_FREE char *path = tree_path(dir_fd);
	struct stat old, new;

	AUTO_CLOSE int fd = path ? open_strictly(AT_FDCWD, path, 0) : -errno;
	if (fd < 0)
		return fd;
	if (fstat(dir_fd, &old) < 0 || fstat(fd, &new) < 0)
		return -errno;
	return old.st_dev == new.st_dev &&old.st_ino == new.st_ino ? take_fd(&fd) : -ESTALE;
}

/* A directory that is still to be removed. They form a stack, with a parent before its children. */
struct doomed {
	ino_t parent; /* Once it has been entered. */
	bool is_entered;
	char name[NAME_MAX + 1];
};

static int unlink_or_doom(int dir_fd, const char *name, void *stack)
{
	struct doomed doomed = { 0 };

	if (unlinkat(dir_fd, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return -errno;
	snprintf(doomed.name, sizeof(doomed.name), "%s", name);
	return buffer_append(stack, &doomed, sizeof(doomed));
}

/* These two move *fd down and up, so that the depth costs no descriptors. */
static int enter(int *fd, struct doomed *doomed, struct buffer *stack)
{
	struct stat parent, child;

	AUTO_CLOSE int parent_fd = take_fd(fd);
	*fd = open_strictly(parent_fd, doomed->name, RESOLVE_NO_XDEV);
	if (*fd < 0)
		return *fd;
	if (fstat(parent_fd, &parent) < 0 || fstat(*fd, &child) < 0)
		return -errno;
	doomed->parent = parent.st_ino;
	doomed->is_entered = true;

	AUTO_FREE char *handle = must_format("/proc/self/fd/%d", *fd);
	if ((child.st_mode & S_IRWXU) != S_IRWXU && chmod(handle, S_IRWXU) < 0)
		return -errno;
	return tree_list(*fd, unlink_or_doom, stack);
}

static int leave(int *fd, const struct doomed *doomed, struct buffer *stack)
{
	struct stat parent;

	AUTO_CLOSE int child_fd = take_fd(fd);
	*fd = open_strictly(child_fd, "..", RESOLVE_NO_XDEV);
	if (*fd < 0)
		return *fd;
	if (fstat(*fd, &parent) < 0)
		return -errno;

	/* If somebody has moved the directory, ".." is no longer the way back. */
	if (parent.st_ino != doomed->parent)
		return -ESTALE;
	stack->size -= sizeof(*doomed);
	return unlinkat(*fd, doomed->name, AT_REMOVEDIR) < 0 ? -errno : 0;
}

int tree_remove(int dir_fd, const char *path)
{
	AUTO_BUFFER struct buffer stack = { 0 };
	AUTO_FREE char *parent = must_strdup(path);
	AUTO_FREE char *name = must_strdup(path);

	AUTO_CLOSE int fd = openat(dir_fd, dirname(parent), O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT ? 0 : -errno;

	int r = unlink_or_doom(fd, basename(name), &stack);
	while (r == 0 && stack.size > 0) {
		struct doomed *top = (struct doomed *)(stack.data + stack.size) - 1;

		r = top->is_entered ? leave(&fd, top, &stack) : enter(&fd, top, &stack);
	}
	return r;
}
