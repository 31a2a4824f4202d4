#include "session/store/whiteout.h"

#include <fcntl.h>
#include <search.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "common/hash.h"
#include "common/own.h"
#include "session/parcel.h"
#include "session/tree.h"

/*
 * Paths are kept as FNV-1a hashes, so that memory does not grow with their length. An archive that
 * makes two collide only keeps a file of its own.
 */
struct place {
	struct newcomers *newcomers;
	uint64_t hash; /* Of the directory's path, with a slash at its end unless it is the root. */
	size_t depth;
};

static int compare(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void *as_key(uint64_t hash)
{
	return (void *)(uintptr_t)hash; /* NOLINT(performance-no-int-to-ptr) */
}

static int remember(struct newcomers *newcomers, uint64_t hash)
{
	return tsearch(as_key(hash), &newcomers->tree, compare) ? 0 : -ENOMEM;
}

static bool knows(const struct newcomers *newcomers, uint64_t hash)
{
	return tfind(as_key(hash), &newcomers->tree, compare);
}

static void free_nothing(void *key)
{
	(void)key;
}

void newcomers_finish(struct newcomers *newcomers)
{
	tdestroy(take_ptr(&newcomers->tree), free_nothing);
}

int newcomers_add(struct newcomers *newcomers, const char *path)
{
	uint64_t hash = HASH_START;

	for (; *path; path++) {
		if (*path == '/' && remember(newcomers, hash) < 0)
			return -ENOMEM;
		hash = hash_more(hash, path, 1);
	}
	return remember(newcomers, hash);
}

static int prune(int dir_fd, const char *name, void *context);

/* Once is enough, or an archive could have a large directory listed for each of its entries. */
static int prune_all(int dir_fd, struct place *place)
{
	if (knows(place->newcomers, place->hash))
		return 0;
	if (place->depth > PARCEL_DEPTH_MAX)
		return -ENAMETOOLONG;
	return remember(place->newcomers, place->hash) ?: tree_list(dir_fd, prune, place);
}

static int prune(int dir_fd, const char *name, void *context)
{
	const struct place *place = context;
	uint64_t hash = hash_more(place->hash, name, strlen(name));

	if (!knows(place->newcomers, hash))
		return tree_remove(dir_fd, name);

	AUTO_CLOSE int fd = tree_open(dir_fd, name);
	if (fd < 0)
		return fd == -ENOTDIR || fd == -ELOOP || fd == -ENOENT ? 0 : fd;
	return prune_all(
		fd, &(struct place){ place->newcomers, hash_more(hash, "/", 1), place->depth + 1 });
}

static struct place find_place(struct newcomers *newcomers, const char *directory)
{
	uint64_t hash = hash_more(HASH_START, directory, strlen(directory));

	return (struct place){ newcomers, *directory ? hash_more(hash, "/", 1) : hash, 0 };
}

int whiteout_apply(struct newcomers *newcomers, int dir_fd, const char *directory, const char *name)
{
	struct place place = find_place(newcomers, directory);

	return prune(dir_fd, name, &place);
}

int whiteout_apply_opaque(struct newcomers *newcomers, int dir_fd, const char *directory)
{
	struct place place = find_place(newcomers, directory);
	AUTO_CLOSE int fd = tree_open(dir_fd, ".");

	return fd < 0 ? fd : prune_all(fd, &place);
}

int whiteout_keep_opaque(int dir_fd)
{
	const char *name = geteuid() == 0 ? "trusted.overlay.opaque" : "user.overlay.opaque";

	return fsetxattr(dir_fd, name, "y", 1, 0) < 0 ? -errno : 0;
}

/* What the layer itself has at that name hides the lower ones, if it is no directory. */
int whiteout_keep(int dir_fd, const char *name)
{
	if (mknodat(dir_fd, name, S_IFCHR, 0) == 0)
		return 0;
	if (errno != EEXIST)
		return -errno;

	AUTO_CLOSE int fd = tree_open(dir_fd, name);
	if (fd < 0)
		return fd == -ENOTDIR || fd == -ELOOP ? 0 : fd;
	return whiteout_keep_opaque(fd);
}
