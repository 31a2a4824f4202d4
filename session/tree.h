/* Copying and removing directory trees, by descriptors and never through a link. */
#pragma once

#include <stdbool.h>

/* Of a copy. */
#define TREE_DEPTH_MAX 16

/*
 * Copies the file, link or directory `name` from one directory to another. Only what every user
 * may read is copied, so keys and passwords stay behind. A missing name is no error.
 */
int tree_copy_public(int from_fd, int to_fd, const char *name);

/*
 * Removes path and all below it, at any depth, and whatever the modes if it is the caller's own. It
 * enters no mount. A missing name is no error.
 */
int tree_remove(int dir_fd, const char *path);

/* Calls visit for each entry of a directory, until one call fails or the reading does. */
int tree_list(int dir_fd, int (*visit)(int dir_fd, const char *name, void *context), void *context);

/* Opens a directory for reading. Returns a negative errno if name is a link. */
int tree_open(int dir_fd, const char *name);

/* Returns 0 for an empty directory, and -ENOTEMPTY for any other. */
int tree_check_empty(int dir_fd);

/* Opens a directory with O_PATH, with dir_fd as the root of path. A link in it gives -ELOOP. */
int tree_open_beneath(int dir_fd, const char *path);

/* Whether a result of tree_open or tree_open_beneath says that no directory is there. */
bool tree_is_absent(int result);

/* Where an open file is now, to be freed, or NULL with errno set. */
char *tree_path(int fd);

/*
 * Opens the very same directory with O_PATH in this process's mount namespace. Only then can it be
 * mounted, if dir_fd comes from before identity_enter_workshop.
 */
int tree_reopen(int dir_fd);
