#include "session/store/whiteout.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "common/hash.h"
#include "common/own.h"
#include "session/parcel.h"
#include "session/tree.h"

/* An archive that makes two hashes collide only keeps a file of its own. */
struct place {
	struct hashset *newcomers;
	uint64_t hash; /* Of the directory's path, with a slash at its end unless it is the root. */
	size_t depth;
};

int newcomers_add(struct hashset *newcomers, const char *path)
{
	uint64_t hash = HASH_START;

	for (; *path; path++) {
		if (*path == '/' && hashset_add(newcomers, hash) < 0)
			return -ENOMEM;
		hash = hash_more(hash, path, 1);
	}
	return hashset_add(newcomers, hash);
}

static int prune(int dir_fd, const char *name, void *context);

/* Once is enough, or an archive could have a large directory listed for each of its entries. */
static int prune_all(int dir_fd, struct place *place)
{
	if (hashset_has(place->newcomers, place->hash))
		return 0;
	if (place->depth > PARCEL_DEPTH_MAX)
		return -ENAMETOOLONG;
	return hashset_add(place->newcomers, place->hash) ?: tree_list(dir_fd, prune, place);
}

static int prune(int dir_fd, const char *name, void *context)
{
	const struct place *place = context;
	uint64_t hash = hash_more(place->hash, name, strlen(name));

	if (!hashset_has(place->newcomers, hash))
		return tree_remove(dir_fd, name);

	AUTO_CLOSE int fd = tree_open(dir_fd, name);
	if (fd < 0)
		return fd == -ENOTDIR || fd == -ELOOP || fd == -ENOENT ? 0 : fd;
	return prune_all(
		fd, &(struct place){ place->newcomers, hash_more(hash, "/", 1), place->depth + 1 });
}

static struct place find_place(struct hashset *newcomers, const char *directory)
{
	uint64_t hash = hash_more(HASH_START, directory, strlen(directory));

	return (struct place){ newcomers, *directory ? hash_more(hash, "/", 1) : hash, 0 };
}

int whiteout_apply(struct hashset *newcomers, int dir_fd, const char *directory, const char *name)
{
	struct place place = find_place(newcomers, directory);

	return prune(dir_fd, name, &place);
}

int whiteout_apply_opaque(struct hashset *newcomers, int dir_fd, const char *directory)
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
