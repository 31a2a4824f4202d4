/*
 * The file system of limited size that takes a session's writes: a tmpfs, or a volume (volume.h)
 * with a tmpfs beside it for /dev.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/fault.h"

#define DISK_PLACE_COUNT 2

struct disk_spec {
	uint64_t memory_mb; /* The size of the tmpfs. */
	uint64_t volume_mb; /* 0 for none. */
};

/* Its descriptors stay usable once it is unmounted. */
struct disk {
	int fd;	       /* The root of the volume, or else of the tmpfs. */
	int memory_fd; /* The root of the tmpfs. */
	uint64_t volume_mb;
};

#define DISK_EMPTY ((struct disk){ .fd = -1, .memory_fd = -1 })

/*
 * Mounts a new, empty one on STAGE_DISK and STAGE_MEMORY. A volume's file goes in the first of the
 * directories `places` that is of a kind to have one.
 */
int disk_mount(struct disk *ret, const struct disk_spec *spec,
	       const int places[static DISK_PLACE_COUNT], struct fault *fault);
void disk_finish(struct disk *disk);

/* Fails if the tmpfs holds more than that already, or if the volume would have to change. */
int disk_resize(const struct disk *disk, const struct disk_spec *spec);

/* Returns the bytes written so far, or a negative errno. */
int64_t disk_usage(const struct disk *disk);

bool disk_is_full(const struct disk *disk);
