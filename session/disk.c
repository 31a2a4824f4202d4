#include "session/disk.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mount.h>
#include <sys/statfs.h>

#include "common/own.h"
#include "session/tree.h"

/* One file for each page, which is the least that a file with any content takes. */
#define FILES_PER_MB 256

int disk_mount(struct disk *ret, const struct disk_spec *spec, const char *path,
	       struct fault *fault)
{
	AUTO_FREE char *options = must_format("mode=0700,size=%" PRIu64 "m,nr_inodes=%" PRIu64,
					      spec->size_mb, spec->size_mb * FILES_PER_MB);

	if (mount("tmpfs", path, "tmpfs", MS_NOSUID | MS_NODEV, options) < 0)
		return fault_errno(fault, -errno, "Cannot mount the session's disk");

	int fd = tree_open(AT_FDCWD, path);
	if (fd < 0)
		return fault_errno(fault, fd, "Cannot open the session's disk");
	ret->fd = fd;
	return 0;
}

void disk_finish(struct disk *disk)
{
	close_fd(&disk->fd);
}

int disk_resize(const struct disk *disk, uint64_t size_mb)
{
	AUTO_FREE char *size = must_format("%" PRIu64 "m", size_mb);
	AUTO_FREE char *files = must_format("%" PRIu64, size_mb * FILES_PER_MB);
	AUTO_CLOSE int fd = fspick(disk->fd, "", FSPICK_EMPTY_PATH | FSPICK_CLOEXEC);

	if (fd < 0 || fsconfig(fd, FSCONFIG_SET_STRING, "size", size, 0) < 0 ||
	    fsconfig(fd, FSCONFIG_SET_STRING, "nr_inodes", files, 0) < 0 ||
	    fsconfig(fd, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) < 0)
		return -errno;
	return 0;
}

int64_t disk_usage(const struct disk *disk)
{
	struct statfs status;

	if (fstatfs(disk->fd, &status) < 0)
		return -errno;
	return (int64_t)(status.f_blocks - status.f_bfree) * status.f_bsize;
}
