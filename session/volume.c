#include "session/volume.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/loop.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/statfs.h>

#include "common/limits.h"
#include "common/own.h"
#include "session/tree.h"
#include "session/utility.h"

#define LOOP_CONTROL "/dev/loop-control"
#define VOLUME_BLOCK_SIZE 4096

/* Whoever else asks for a free device at the same moment is offered the same one. */
#define ATTACH_TRIES_MAX 1000

/* It does not outlive a crash, so it needs no journal, no spare superblock and no flush. */
#define MOUNT_OPTIONS "nobarrier,noinit_itable,errors=remount-ro"

/* clang-format off */
static const char *const format_command[] = {
	"mke2fs", "-q", "-F", "-t", "ext4", "-m", "0", "-b", "4096", "-I", "256", "-i", "8192",
	"-O", "^has_journal,^resize_inode,sparse_super2,flex_bg,uninit_bg,extent,huge_file",
	"-E", "nodiscard,lazy_itable_init=1,num_backup_sb=0",
	UTILITY_FILE, NULL,
};
/* clang-format on */

/* Inodes of 256 bytes, one for each 8192, take a 32nd of the file. The rest is size_mb. */
static uint64_t file_size(uint64_t size_mb)
{
	return size_mb * MIB / VOLUME_BLOCK_SIZE * 32 / 31 * VOLUME_BLOCK_SIZE;
}

static int check_room(const struct statfs *host, uint64_t size_mb, struct fault *fault)
{
	uint64_t free_mb = host->f_bavail * (uint64_t)host->f_bsize / MIB;
	uint64_t most_mb =
		free_mb < VOLUME_RESERVE_MB ? 0 : (free_mb - VOLUME_RESERVE_MB) * 31 / 32;

	if (size_mb <= most_mb)
		return 0;
	return fault_set(fault, FAULT_CAPACITY,
			 "The host's disk has room for a \"disk_mb\" of %" PRIu64 ", not %" PRIu64
			 "; ask for less, or free some space.",
			 most_mb, size_mb);
}

static int refuse_place(struct fault *fault)
{
	fault_format(fault, FAULT_UNSUPPORTED,
		     "This \"disk_mb\" needs the manager's --data-dir on a local disk, with a file "
		     "system such as ext4, XFS or Btrfs.");
	return -EOPNOTSUPP;
}

int volume_reserve(int dir_fd, uint64_t size_mb, struct fault *fault)
{
	struct statfs host;

	AUTO_CLOSE int fd = openat(dir_fd, ".", O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	if (fd < 0 && errno == EOPNOTSUPP)
		return refuse_place(fault);
	if (fd < 0 || fstatfs(fd, &host) < 0)
		return fault_errno(fault, -errno, "Cannot make a file for the session's disk");
	if (host.f_type == TMPFS_MAGIC || host.f_type == RAMFS_MAGIC)
		return refuse_place(fault);
	return check_room(&host, size_mb, fault) ?: take_fd(&fd);
}

static int format(int file_fd, uint64_t size_mb, struct fault *fault)
{
	AUTO_BUFFER struct buffer output = { 0 };

	if (ftruncate(file_fd, (off_t)file_size(size_mb)) < 0)
		return fault_errno(fault, -errno, "Cannot size the file for the session's disk");
	return utility_run(format_command, file_fd, &output, fault);
}

static int attach_to_free(int control_fd, int file_fd)
{
	/* Direct, or each block would be cached twice. A file that cannot do that is cached. */
	const struct loop_config config = {
		.fd = (uint32_t)file_fd,
		.block_size = VOLUME_BLOCK_SIZE,
		.info.lo_flags = LO_FLAGS_AUTOCLEAR | LO_FLAGS_DIRECT_IO,
	};

	int number = ioctl(control_fd, LOOP_CTL_GET_FREE);
	if (number < 0)
		return -errno;

	AUTO_FREE char *path = must_format("/dev/loop%d", number);
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0 || ioctl(fd, LOOP_CONFIGURE, &config) < 0)
		return errno == ENXIO ? -EBUSY : -errno;
	return take_fd(&fd);
}

static int attach(int file_fd, struct fault *fault)
{
	AUTO_CLOSE int control_fd = open(LOOP_CONTROL, O_RDWR | O_CLOEXEC);
	int fd = control_fd < 0 ? -errno : -EBUSY;

	for (int tries = 0; fd == -EBUSY && tries < ATTACH_TRIES_MAX; tries++)
		fd = attach_to_free(control_fd, file_fd);
	if (fd < 0)
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "No loop device can be had from " LOOP_CONTROL " (%s).",
				 strerror(-fd));
	return fd;
}

int volume_mount(int file_fd, uint64_t size_mb, const char *path, struct fault *fault)
{
	int r = format(file_fd, size_mb, fault);
	if (r < 0)
		return r;

	AUTO_CLOSE int loop_fd = attach(file_fd, fault);
	if (loop_fd < 0)
		return loop_fd;

	AUTO_FREE char *device = tree_path(loop_fd);
	if (device && mount(device, path, "ext4", MS_NOSUID | MS_NODEV, MOUNT_OPTIONS) == 0)
		return 0;
	if (errno == ENODEV || errno == EPERM)
		return fault_set(fault, FAULT_UNSUPPORTED, "An ext4 cannot be mounted here (%s).",
				 strerror(errno));
	return fault_errno(fault, -errno, "Cannot mount the session's disk");
}
