#include "session/store/settling.h"

#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/xattr.h>

#include "common/own.h"
#include "session/parcel.h"
#include "session/store/acl.h"
#include "session/tree.h"

struct note {
	ino_t inode;
	mode_t mode;
	struct timespec modified;
	size_t acl_size;
	uint8_t acl[];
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
	*note = (struct note){ .inode = status.st_ino, .mode = mode, .modified = modified };

	struct note **found = tsearch(note, &settling->tree, compare);
	if (!found)
		return -ENOMEM;
	if (*found == note)
		note = NULL;
	else
		**found = *note;
	return 0;
}

int settling_note_acl(struct settling *settling, int dir_fd, const void *value, size_t size)
{
	struct stat status;

	if (size > SETTLING_ACLS_SIZE_MAX - settling->acls_size)
		return -E2BIG;
	if (fstat(dir_fd, &status) < 0)
		return -errno;

	/* Only the kernel can tell whether it is valid, and whether this file system has ACLs. */
	if (fsetxattr(dir_fd, ACL_DEFAULT_NAME, value, size, 0) < 0 ||
	    fremovexattr(dir_fd, ACL_DEFAULT_NAME) < 0)
		return -errno;

	struct note **found =
		tfind(&(struct note){ .inode = status.st_ino }, &settling->tree, compare);
	struct note *note = found ? realloc(*found, sizeof(*note) + size) : NULL;
	if (!note)
		return found ? -ENOMEM : -ESTALE;
	memcpy(note->acl, value, size);
	note->acl_size = size;
	settling->acls_size += size;
	*found = note;
	return 0;
}

static int settle(const struct settling *settling, int fd, ino_t inode)
{
	struct note **found = tfind(&(struct note){ .inode = inode }, &settling->tree, compare);

	if (!found)
		return -ESTALE;

	if ((*found)->acl_size > 0 &&
	    fsetxattr(fd, ACL_DEFAULT_NAME, (*found)->acl, (*found)->acl_size, 0) < 0)
		return -errno;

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
