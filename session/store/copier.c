#include "session/store/copier.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "common/buffer.h"
#include "common/limits.h"
#include "common/own.h"
#include "session/store/traits.h"
#include "session/tree.h"

/* An inode and the longest name, which no file's blocks include. */
#define ENTRY_SIZE 512

/* The disk starts on each piece of a large file while the next is being copied. */
#define PIECE_SIZE (8 * MIB)

#define PATH_SHOWN 300
#define LEFT_OUT_DEPTH_MAX 5

/* What belongs to one session alone, and is made anew for the next. docs/snapshots.md lists it. */
static const char *const left_out[] = {
	"/etc/chromium/policies/managed/deskbox.json",
	"/etc/chromium/policies/managed/deskbox-certificates.json",
	"/etc/deskbox/*.so",
	"/etc/jwm/deskbox.xml",
	"/etc/localtime",
	"/etc/timezone",
	(CHROMIUM_PROFILE "/Singleton*"),
	"/tmp/.X*-lock",
	"/tmp/.X11-unix",
	"/tmp/.deskbox",
	"/tmp/.org.chromium.Chromium.??????",
	"/tmp/org.chromium.Chromium.??????",
};

struct walk {
	struct copier *copier;
	struct buffer path; /* For left_out and for messages. After a failure, where that was. */
	int depth;
	int to_fd;
};

static int charge(struct copier *copier, uint64_t size)
{
	uint64_t room = COPIER_ROOM_FACTOR * copier->disk_mb * MIB - copier->size;

	if (size > room)
		return -ERANGE;
	copier->size += size;
	return 0;
}

/* Gives a copy its traits, and charges for whatever it takes beyond the bytes that are paid for. */
static int complete(struct copier *copier, int from_fd, int to_fd, const struct stat *status,
		    uint64_t paid)
{
	struct stat copy;

	int r = traits_copy(from_fd, to_fd, status, copier->base);
	if (r < 0)
		return r;
	if (fstat(to_fd, &copy) < 0)
		return -errno;
	return charge(copier, MAX((uint64_t)copy.st_blocks * S_BLKSIZE, paid) - paid);
}

static int copy_extent(int from_fd, int to_fd, off_t start, off_t end)
{
	if (lseek(to_fd, start, SEEK_SET) < 0)
		return -errno;
	while (start < end) {
		ssize_t n =
			sendfile(to_fd, from_fd, &start, MIN((size_t)(end - start), PIECE_SIZE));
		if (n <= 0)
			return n < 0 ? -errno : -ESTALE;
		if ((size_t)n == PIECE_SIZE)
			sync_file_range(to_fd, start - n, n, SYNC_FILE_RANGE_WRITE);
	}
	return 0;
}

/* Holes stay holes. Returns how many bytes it has charged for. */
static int64_t copy_data(struct copier *copier, int from_fd, int to_fd, off_t size)
{
	int64_t paid = 0;

	for (off_t end = 0; end < size;) {
		off_t start = lseek(from_fd, end, SEEK_DATA);
		if (start < 0)
			return errno != ENXIO || ftruncate(to_fd, size) < 0 ? -errno : paid;
		end = lseek(from_fd, start, SEEK_HOLE);
		if (end <= start)
			return -EFBIG;

		int r = charge(copier, (uint64_t)(end - start))
				?: copy_extent(from_fd, to_fd, start, end);
		if (r < 0)
			return r;
		paid += end - start;
	}
	return paid;
}

static int copy_file(const struct walk *walk, int dir_fd, const char *name)
{
	struct stat status;

	AUTO_CLOSE int from_fd =
		openat(dir_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOATIME | O_CLOEXEC);
	if (from_fd < 0 || fstat(from_fd, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ESTALE;

	AUTO_CLOSE int to_fd =
		openat(walk->to_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int64_t paid = to_fd < 0 ? -errno : copy_data(walk->copier, from_fd, to_fd, status.st_size);
	return paid < 0 ? (int)paid
			: complete(walk->copier, from_fd, to_fd, &status, (uint64_t)paid);
}

static int copy_link(const struct walk *walk, int dir_fd, const char *name,
		     const struct stat *status)
{
	static char target[PATH_MAX];
	struct stat copy;

	ssize_t length = readlinkat(dir_fd, name, target, sizeof(target) - 1);
	if (length < 0)
		return -errno;
	target[length] = '\0';
	if (symlinkat(target, walk->to_fd, name) < 0 ||
	    fstatat(walk->to_fd, name, &copy, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	return charge(walk->copier, (uint64_t)copy.st_blocks * S_BLKSIZE)
		       ?: traits_copy_at(walk->to_fd, name, status, walk->copier->base);
}

static int copy_leaf(const struct walk *walk, int dir_fd, const char *name,
		     const struct stat *status)
{
	if (S_ISREG(status->st_mode))
		return copy_file(walk, dir_fd, name);
	if (S_ISLNK(status->st_mode))
		return copy_link(walk, dir_fd, name, status);
	if (mkfifoat(walk->to_fd, name, 0600) < 0)
		return -errno;
	return traits_copy_at(walk->to_fd, name, status, walk->copier->base);
}

/* The scratch directory is the table of what has been copied, by the number of its inode. */
static int copy_linked(const struct walk *walk, int dir_fd, const char *name,
		       const struct stat *status)
{
	AUTO_FREE char *key = must_format("%ju", (uintmax_t)status->st_ino);
	int scratch_fd = walk->copier->scratch_fd;

	if (linkat(scratch_fd, key, walk->to_fd, name, 0) == 0)
		return 0;

	int r = errno == ENOENT ? copy_leaf(walk, dir_fd, name, status) : -errno;
	return r == 0 && linkat(walk->to_fd, name, scratch_fd, key, 0) < 0 ? -errno : r;
}

static int copy_entry(int dir_fd, const char *name, void *context);

/* Its own traits come last, so that nothing inherits from them, and its time stays. */
static int fill_directory(struct walk *walk, int from_fd, int to_fd)
{
	int outer_fd = walk->to_fd;
	struct stat status;

	if (walk->depth > COPIER_DEPTH_MAX)
		return -ENAMETOOLONG;
	if (fstat(from_fd, &status) < 0)
		return -errno;

	walk->to_fd = to_fd;
	int r = tree_list(from_fd, copy_entry, walk);
	walk->to_fd = outer_fd;
	return r ?: complete(walk->copier, from_fd, to_fd, &status, 0);
}

static int copy_directory(struct walk *walk, int dir_fd, const char *name)
{
	if (mkdirat(walk->to_fd, name, 0700) < 0)
		return -errno;

	AUTO_CLOSE int from_fd = tree_open(dir_fd, name);
	AUTO_CLOSE int to_fd = from_fd < 0 ? from_fd : tree_open(walk->to_fd, name);
	return to_fd < 0 ? to_fd : fill_directory(walk, from_fd, to_fd);
}

/* A socket is of no use without its process, and the only device that may be here is a whiteout. */
static int copy_by_type(struct walk *walk, int dir_fd, const char *name)
{
	struct stat status;

	if (fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;

	int r = charge(walk->copier, ENTRY_SIZE);
	if (r < 0)
		return r;

	switch (status.st_mode & S_IFMT) {
	case S_IFDIR:
		return copy_directory(walk, dir_fd, name);
	case S_IFREG:
	case S_IFLNK:
	case S_IFIFO:
		return (status.st_nlink > 1 ? copy_linked : copy_leaf)(walk, dir_fd, name, &status);
	case S_IFCHR:
		return status.st_rdev == 0 && mknodat(walk->to_fd, name, S_IFCHR, 0) < 0 ? -errno
											 : 0;
	default:
		return 0;
	}
}

static bool is_left_out(const struct walk *walk)
{
	const char *path = (const char *)walk->path.data;

	for (size_t i = 0; i < ARRAY_SIZE(left_out) && walk->depth <= LEFT_OUT_DEPTH_MAX; i++)
		if (fnmatch(left_out[i], path, FNM_PATHNAME) == 0)
			return true;
	return false;
}

static int descend(struct walk *walk, const char *name)
{
	walk->depth++;
	return buffer_printf(&walk->path, "/%s", name) ?: buffer_terminate(&walk->path);
}

static int copy_entry(int dir_fd, const char *name, void *context)
{
	struct walk *walk = context;
	size_t length = walk->path.size;

	int r = descend(walk, name);
	if (r == 0 && !is_left_out(walk))
		r = copy_by_type(walk, dir_fd, name);
	if (r < 0)
		return r;
	walk->depth--;
	walk->path.size = length;
	return buffer_terminate(&walk->path);
}

/* The new directory will stand for the lower one, which the session has not touched. */
static int imitate_original(const struct walk *walk, int to_fd)
{
	const struct copier *copier = walk->copier;
	struct stat status;

	AUTO_CLOSE int place_fd =
		tree_open_beneath(copier->original_fd, (const char *)walk->path.data);
	if (tree_is_absent(place_fd))
		return 0;

	AUTO_CLOSE int from_fd = place_fd < 0 ? place_fd : tree_open(place_fd, ".");
	if (from_fd < 0)
		return from_fd;
	if (fstat(from_fd, &status) < 0)
		return -errno;
	return traits_forget(to_fd) ?: traits_copy(from_fd, to_fd, &status, copier->base);
}

/* Opens the layer's directory at walk->path, and makes it if need be. */
static int enter_directory(const struct walk *walk, int dir_fd, const char *name)
{
	struct stat before;

	int fd = tree_open(dir_fd, name);
	if (fd != -ENOENT)
		return fd;
	if (fstat(dir_fd, &before) < 0 || mkdirat(dir_fd, name, 0755) < 0 ||
	    futimens(dir_fd, (struct timespec[]){ before.st_atim, before.st_mtim }) < 0)
		return -errno;

	AUTO_CLOSE int new_fd = tree_open(dir_fd, name);
	return new_fd < 0 ? new_fd : imitate_original(walk, new_fd) ?: take_fd(&new_fd);
}

/* A session can move a directory above a part, and put something else there. That stays. */
static int copy_part(struct walk *walk, int upper_fd, const char *target)
{
	AUTO_FREE char *names = must_strdup(target + 1);

	AUTO_CLOSE int to_fd = tree_open(walk->copier->files_fd, ".");
	for (char *rest = names; to_fd >= 0 && rest && *rest;) {
		AUTO_CLOSE int parent_fd = take_fd(&to_fd);
		const char *name = strsep(&rest, "/");

		to_fd = descend(walk, name) ?: enter_directory(walk, parent_fd, name);
	}

	int r = to_fd < 0 ? to_fd : tree_check_empty(to_fd);
	if (r == -ENOTDIR || r == -ELOOP || r == -ENOTEMPTY)
		return 0;
	return r ?: traits_forget(to_fd) ?: fill_directory(walk, upper_fd, to_fd);
}

static int explain(const struct copier *copier, int error, const char *path)
{
	const char *cut = strlen(path) > PATH_SHOWN ? "..." : "";

	switch (error) {
	case -ERANGE:
		return fault_set(copier->fault, FAULT_TOO_LARGE,
				 "In the store the session's files would take over %d times its "
				 "disk_mb of %" PRIu64 ": remove some, or give it a larger disk.",
				 COPIER_ROOM_FACTOR, copier->disk_mb);
	case -ENAMETOOLONG:
		return fault_set(copier->fault, FAULT_TOO_LARGE,
				 "Cannot save %.*s%s, which is more than %d directories deep.",
				 PATH_SHOWN, path, cut, COPIER_DEPTH_MAX);
	case -EFBIG:
	case -EINVAL:
	case -EMLINK:
	case -E2BIG:
		return fault_set(
			copier->fault, FAULT_TOO_LARGE,
			"Cannot save %.*s%s: the store's file system takes no file of that "
			"length, or with so many links or attributes.",
			PATH_SHOWN, path, cut);
	default:
		return fault_errno(copier->fault, error, "Cannot save %.*s%s in the store",
				   PATH_SHOWN, path, cut);
	}
}

int copier_add(struct copier *copier, int upper_fd, const char *target)
{
	struct walk walk = { .copier = copier };

	int r = tree_check_empty(upper_fd);
	if (r == -ENOTEMPTY)
		r = copy_part(&walk, upper_fd, target);
	if (r < 0)
		explain(copier, r, walk.path.size > 0 ? (const char *)walk.path.data : target);
	buffer_finish(&walk.path);
	return r;
}
