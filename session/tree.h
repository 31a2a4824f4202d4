/* Copying and removing directory trees, by descriptors and never through a link. */
#pragma once

#define TREE_DEPTH_MAX 16

/*
 * Copies the file, link or directory `name` from one directory to another. Only what every user
 * may read is copied, so keys and passwords stay behind. A missing name is no error.
 */
int tree_copy_public(int from_fd, int to_fd, const char *name);

/* Removes `name` and all below it. A missing name is no error. */
int tree_remove(int dir_fd, const char *name);

/* Calls visit for each entry of a directory, until one call fails. */
int tree_list(int dir_fd, int (*visit)(int dir_fd, const char *name, void *context), void *context);

/* Opens a directory for reading. Returns a negative errno if name is a link. */
int tree_open(int dir_fd, const char *name);
