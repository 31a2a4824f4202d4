/*
 * The modes and times of directories, which are given last: an ordinary user could not fill one
 * that is read-only, and each new entry would change its time.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

/* All zeroes is an empty list. */
struct settling {
	void *tree;
};

void settling_finish(struct settling *settling);

/* Notes what that directory is to get, in place of any earlier note. */
int settling_note(struct settling *settling, int dir_fd, mode_t mode, struct timespec modified);

/*
 * Gives them to the directories below root_fd, and adds the room that the tree takes to *size.
 * Returns -ENAMETOOLONG for one deeper than PARCEL_DEPTH_MAX.
 */
int settling_apply(const struct settling *settling, int root_fd, uint64_t *size);
