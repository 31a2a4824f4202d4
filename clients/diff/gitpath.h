/* Which paths a patch may name. */
#pragma once

#include <stdbool.h>

/* Whether it is relative, shorter than PATH_MAX, and has no empty, "." or ".." part. */
bool gitpath_is_inside(const char *path);

/*
 * Whether it is at or below a .git, or a name that some file system takes for that, such as ".GIT"
 * or "git~1". A link that is called .gitmodules counts too. git refuses a patch with any of these.
 */
bool gitpath_is_reserved(const char *path, bool is_link);

/* Orders as strcmp does, but with all that is below a directory straight after it. */
int gitpath_compare(const char *a, const char *b);
