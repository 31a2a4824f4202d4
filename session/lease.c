#include "session/lease.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "common/own.h"
#include "session/tree.h"

struct sweep {
	lease_release_fn *release;
	void *context;
	int remaining;
};

static int open_locked(int dir_fd, const char *name, int operation)
{
	AUTO_CLOSE int fd = tree_open(dir_fd, name);

	if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, operation)) < 0)
		return -errno;
	return take_fd(&fd);
}

int lease_create(int parent_fd, const char *name, mode_t mode)
{
	/* Keeps sweeps away for the moment in which the new directory has no holder. */
	AUTO_CLOSE int guard = open_locked(parent_fd, ".", LOCK_EX);
	if (guard < 0)
		return guard;
	if (mkdirat(parent_fd, name, mode) < 0)
		return -errno;
	return open_locked(parent_fd, name, LOCK_EX | LOCK_NB);
}

static int sweep_entry(int parent_fd, const char *name, void *context)
{
	struct sweep *sweep = context;

	AUTO_CLOSE int fd = open_locked(parent_fd, name, LOCK_EX | LOCK_NB);
	if (fd < 0)
		return 0;
	if ((sweep->release && sweep->release(name, sweep->context) < 0) ||
	    tree_remove(parent_fd, name) < 0)
		sweep->remaining++;
	return 0;
}

int lease_sweep(int parent_fd, lease_release_fn *release, void *context)
{
	struct sweep sweep = { .release = release, .context = context };

	AUTO_CLOSE int guard = open_locked(parent_fd, ".", LOCK_EX);
	int r = guard < 0 ? guard : tree_list(parent_fd, sweep_entry, &sweep);
	return r < 0 ? r : sweep.remaining;
}
