/* Ending everything that a subreaper's children have started. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Returns the parent in the start of a /proc/PID/stat, or -EBADMSG. */
pid_t offspring_parse_parent(const char *stat, size_t size);

/*
 * Kills and reaps this process's children until it has none. In a subreaper that is every
 * descendant, since each orphan becomes its child. Blocks.
 */
void offspring_kill_all(void);
