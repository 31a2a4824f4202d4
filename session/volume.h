/*
 * A throw-away ext4 in a sparse file with no name, behind a loop device that clears itself. The
 * kernel frees all three with the last mount and descriptor, however their users end. For root.
 */
#pragma once

#include <stdint.h>

#include "common/fault.h"

/* What a new volume must leave free on the host. */
#define VOLUME_RESERVE_MB 256

#define VOLUME_FIX                                                                            \
	"For a disk_mb above two thirds of memory_mb, start deskbox as root, with e2fsprogs " \
	"installed and loop devices (`sudo modprobe loop`)."

/*
 * Returns an empty file in that directory, if there is room now for a volume of that size. Gives
 * -EOPNOTSUPP where the file system is in memory, or has no nameless files.
 */
int volume_reserve(int dir_fd, uint64_t size_mb, struct fault *fault);

/* Makes one in that file, which the caller may then close, and mounts it on path. */
int volume_mount(int file_fd, uint64_t size_mb, const char *path, struct fault *fault);
