/* How much memory is really free for more sessions. */
#pragma once

#include <stdint.h>

#define HEADROOM_MEMINFO "/proc/meminfo"

/*
 * In MiB, the least of MemAvailable and of what each limit leaves, from the memory cgroup at
 * cgroup_fd (-1 for none) up. Cached files count as free. What cannot be read sets no bound.
 */
int64_t headroom_mb(const char *meminfo_path, int cgroup_fd);
