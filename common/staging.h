/* A file that appears in a directory whole or not at all. Its name is replaced, never followed. */
#pragma once

#include <sys/types.h>

#define STAGING_NAME_SIZE 32

struct staging {
	int fd; /* Write the contents here. */
	int dir_fd;
	char name[STAGING_NAME_SIZE]; /* Its temporary one, or empty. */
};

#define STAGING_EMPTY ((struct staging){ .fd = -1, .dir_fd = -1 })
#define AUTO_STAGING __attribute__((cleanup(staging_finish)))

/* Takes dir_fd, which may have been opened with O_PATH. staging is STAGING_EMPTY. */
int staging_open(struct staging *staging, int dir_fd);
int staging_commit(struct staging *staging, const char *name, mode_t mode);

/* Removes a file that was not committed. */
void staging_finish(struct staging *staging);

/* Puts a symbolic link in place of whatever has that name, unless that is a directory. */
int staging_symlink(int dir_fd, const char *name, const char *target);
