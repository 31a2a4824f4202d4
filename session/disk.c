#include "session/disk.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mount.h>
#include <sys/statfs.h>

#include "common/limits.h"
#include "common/own.h"
#include "session/stage.h"
#include "session/tree.h"
#include "session/volume.h"

/* One file for each page, which is the least that a file with any content takes. */
#define FILES_PER_MB 256

/* ext4 refuses a piece of a write whole, and one may be as large as a huge page. */
#define VOLUME_SLACK_BYTES (2 * MIB)

static int mount_memory(uint64_t size_mb, struct fault *fault)
{
	AUTO_FREE char *options = must_format("mode=0700,size=%" PRIu64 "m,nr_inodes=%" PRIu64,
					      size_mb, size_mb * FILES_PER_MB);

	if (mount("tmpfs", STAGE_MEMORY, "tmpfs", MS_NOSUID | MS_NODEV, options) < 0)
		return fault_errno(fault, -errno, "Cannot mount the session's tmpfs");
	return 0;
}

static int mount_volume(uint64_t size_mb, const int *places, struct fault *fault)
{
	AUTO_CLOSE int fd = -EOPNOTSUPP;
	struct fault cause;

	for (size_t i = 0; i < DISK_PLACE_COUNT && fd == -EOPNOTSUPP; i++)
		fd = volume_reserve(places[i], size_mb, fault);
	if (fd < 0)
		return fd;
	if (volume_mount(fd, size_mb, STAGE_DISK, &cause) == 0)
		return 0;
	return fault_set(fault, cause.kind, "%s%s", cause.message,
			 cause.kind == FAULT_UNSUPPORTED ? " " VOLUME_FIX : "");
}

int disk_mount(struct disk *ret, const struct disk_spec *spec,
	       const int places[static DISK_PLACE_COUNT], struct fault *fault)
{
	int r = mount_memory(spec->memory_mb, fault);
	if (r == 0 && spec->volume_mb > 0)
		r = mount_volume(spec->volume_mb, places, fault);
	else if (r == 0 && mount(STAGE_MEMORY, STAGE_DISK, NULL, MS_BIND, NULL) < 0)
		r = fault_errno(fault, -errno, "Cannot mount the session's disk");
	if (r < 0)
		return r;

	AUTO_CLOSE int fd = tree_open(AT_FDCWD, STAGE_DISK);
	AUTO_CLOSE int memory_fd = fd < 0 ? fd : tree_open(AT_FDCWD, STAGE_MEMORY);
	if (memory_fd < 0)
		return fault_errno(fault, memory_fd, "Cannot open the session's disk");
	*ret = (struct disk){ take_fd(&fd), take_fd(&memory_fd), spec->volume_mb };
	return 0;
}

void disk_finish(struct disk *disk)
{
	close_fd(&disk->fd);
	close_fd(&disk->memory_fd);
}

int disk_resize(const struct disk *disk, const struct disk_spec *spec)
{
	AUTO_FREE char *size = must_format("%" PRIu64 "m", spec->memory_mb);
	AUTO_FREE char *files = must_format("%" PRIu64, spec->memory_mb * FILES_PER_MB);

	if (spec->volume_mb != disk->volume_mb)
		return -EOPNOTSUPP;

	AUTO_CLOSE int fd = fspick(disk->memory_fd, "", FSPICK_EMPTY_PATH | FSPICK_CLOEXEC);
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

bool disk_is_full(const struct disk *disk)
{
	uint64_t slack = disk->volume_mb > 0 ? VOLUME_SLACK_BYTES : 0;
	struct statfs status;

	return fstatfs(disk->fd, &status) == 0 &&
	       (status.f_bavail * (uint64_t)status.f_bsize <= slack || status.f_ffree == 0);
}
