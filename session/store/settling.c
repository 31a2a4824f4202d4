#include "session/store/settling.h"

#include <fcntl.h>
#include <search.h>

#include "common/own.h"
#include "session/parcel.h"
#include "session/tree.h"

struct note {
	ino_t inode;
	mode_t mode;
	struct timespec modified;
};

struct walk {
	const struct settling *settling;
	size_t depth;
	uint64_t size;
};

static int compare(const void *a, const void *b)
{
	const struct note *left = a, *right = b;

	return (left->inode > right->inode) - (left->inode < right->inode);
}

void settling_finish(struct settling *settling)
{
	tdestroy(take_ptr(&settling->tree), free);
}

int settling_note(struct settling *settling, int dir_fd, mode_t mode, struct timespec modified)
{
	AUTO_FREE struct note *note = must_alloc(sizeof(*note));
	struct stat status;

	if (fstat(dir_fd, &status) < 0)
		return -errno;
	*note = (struct note){ status.st_ino, mode, modified };

	struct note **found = tsearch(note, &settling->tree, compare);
	if (!found)
		return -ENOMEM;
	if (*found == note)
		note = NULL;
	else
		**found = *note;
	return 0;
}

static int settle(const struct settling *settling, int fd, ino_t inode)
{
	struct note **found = tfind(&(struct note){ .inode = inode }, &settling->tree, compare);

	if (!found)
		return -ESTALE;

	const struct timespec times[] = { (*found)->modified, (*found)->modified };
	return futimens(fd, times) < 0 || fchmod(fd, (*found)->mode) < 0 ? -errno : 0;
}

static int visit(int dir_fd, const char *name, void *context)
{
	struct walk *walk = context;
	struct stat status;

	if (fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;

	uint64_t size = (uint64_t)status.st_blocks * S_BLKSIZE;
	walk->size +=
		S_ISDIR(status.st_mode) || status.st_nlink == 0 ? size : size / status.st_nlink;
	if (!S_ISDIR(status.st_mode))
		return 0;
	if (walk->depth >= PARCEL_DEPTH_MAX)
		return -ENAMETOOLONG;

	AUTO_CLOSE int fd = tree_open(dir_fd, name);
	if (fd < 0)
		return fd;

	walk->depth++;
	int r = tree_list(fd, visit, walk);
	walk->depth--;
	return r ?: settle(walk->settling, fd, status.st_ino);
}

int settling_apply(const struct settling *settling, int root_fd, uint64_t *size)
{
	struct walk walk = { .settling = settling };
	AUTO_CLOSE int fd = tree_open(root_fd, ".");

	int r = fd < 0 ? fd : tree_list(fd, visit, &walk);
	*size += walk.size;
	return r;
}
