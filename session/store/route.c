#include "session/store/route.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/own.h"
#include "session/tree.h"

/* openat2 gives up on a link with ".." while anything on the machine is renamed or mounted. */
#define RESOLVE_TRIES 1000

const char *route_split(const char *path, char ret_directory[PARCEL_PATH_SIZE])
{
	const char *slash = strrchr(path, '/');

	*(char *)mempcpy(ret_directory, path, slash ? (size_t)(slash - path) : 0) = '\0';
	return slash ? slash + 1 : path;
}

/* A layer may write to lib/ where a lower one has made that a link to /usr/lib. */
int route_open(const struct extraction *x, const char *directory)
{
	struct open_how how = {
		.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_XDEV |
			   (x->keeps_whiteouts ? RESOLVE_NO_SYMLINKS : RESOLVE_NO_MAGICLINKS),
	};
	long fd;
	int tries = 0;

	do
		fd = syscall(SYS_openat2, x->root_fd, *directory ? directory : ".", &how,
			     sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++tries < RESOLVE_TRIES);
	return fd < 0 ? -errno : (int)fd;
}

int route_make_directory(const struct extraction *x, int dir_fd, const char *name)
{
	struct stat status;

	if (mkdirat(dir_fd, name, 0700) == 0)
		return tree_open(dir_fd, name);
	if (errno != EEXIST || fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	if (!S_ISDIR(status.st_mode) &&
	    (unlinkat(dir_fd, name, 0) < 0 || mkdirat(dir_fd, name, 0700) < 0))
		return -errno;

	/* It stays a deletion of what lower layers have. */
	bool was_whiteout = x->keeps_whiteouts && S_ISCHR(status.st_mode);
	AUTO_CLOSE int fd = tree_open(dir_fd, name);
	int r = fd >= 0 && was_whiteout ? whiteout_keep_opaque(fd) : 0;
	return r ?: take_fd(&fd);
}

int route_reach(struct extraction *x, char *directory)
{
	char *slash = strrchr(directory, '/');
	const char *name = slash ? slash + 1 : directory;

	int found = route_open(x, directory);
	if (found != -ENOENT || !*directory)
		return found;

	if (slash)
		*slash = '\0';
	AUTO_CLOSE int above_fd = slash ? route_reach(x, directory) : route_open(x, "");
	if (slash)
		*slash = '/';
	if (above_fd < 0)
		return above_fd;
	if (mkdirat(above_fd, name, 0700) < 0)
		return errno == EEXIST ? -ENOENT : -errno;

	x->entries++;
	AUTO_CLOSE int fd = tree_open(above_fd, name);
	int r = fd < 0 ? fd
		       : settling_note(&x->settling, fd, 0755, (struct timespec){ 0, UTIME_OMIT });
	return r ?: take_fd(&fd);
}
