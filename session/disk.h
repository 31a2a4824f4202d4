/* The file system of limited size that takes all of a session's writes. */
#pragma once

#include <stdint.h>

#include "common/fault.h"

struct disk_spec {
	uint64_t size_mb;
};

struct disk {
	int fd; /* Its root, which stays usable once it is unmounted. */
};

#define DISK_EMPTY ((struct disk){ .fd = -1 })

/* Mounts a new, empty one on the directory at path, in the caller's workshop. */
int disk_mount(struct disk *ret, const struct disk_spec *spec, const char *path,
	       struct fault *fault);
void disk_finish(struct disk *disk);

/* Fails if the disk holds more than that already. */
int disk_resize(const struct disk *disk, uint64_t size_mb);

/* Returns the bytes written so far, or a negative errno. */
int64_t disk_usage(const struct disk *disk);
