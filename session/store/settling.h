/*
 * The modes and times of directories, which are given last: an ordinary user could not fill one
 * that is read-only, and each new entry would change its time.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "common/limits.h"

#define SETTLING_ACLS_SIZE_MAX (64 * MIB)

/* All zeroes is an empty list. */
struct settling {
	void *tree;
	size_t acls_size;
};

void settling_finish(struct settling *settling);

/* Notes what that directory is to get, in place of any earlier note. */
int settling_note(struct settling *settling, int dir_fd, mode_t mode, struct timespec modified);

/* Adds a default ACL to its note. Given any earlier, that would pass to its new entries. */
int settling_note_acl(struct settling *settling, int dir_fd, const void *value, size_t size);

/*
 * Gives them to the directories below root_fd, and adds the room that the tree takes to *size.
 * Returns -ENAMETOOLONG for one deeper than PARCEL_DEPTH_MAX.
 */
int settling_apply(const struct settling *settling, int root_fd, uint64_t *size);
