/*
 * Copies a session's upper directories into one layer. All of what it reads is the session's work,
 * and may even change meanwhile: it goes by descriptors, one name at a time, and follows no link.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/fault.h"

#define COPIER_DEPTH_MAX 1024

/* Times disk_mb, since names and directories take no room on a tmpfs. */
#define COPIER_ROOM_FACTOR 2

struct copier {
	int files_fd;	 /* The layer's root. */
	int scratch_fd;	 /* An empty directory beside it, which gets a link to each file with
			    several. */
	int original_fd; /* As in rootfs.h. */
	uid_t base;	 /* As in identity.h. */
	uint64_t disk_mb;
	struct fault *fault;

	uint64_t size; /* What the copies take on the disk so far. */
};

/* Copies the directory to `target`, an absolute path. "/" comes first. */
int copier_add(struct copier *copier, int upper_fd, const char *target);
