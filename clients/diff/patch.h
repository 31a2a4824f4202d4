/* A patch in git's format. */
#pragma once

#include "common/buffer.h"

enum patch_mode {
	PATCH_ABSENT = 0,
	PATCH_FILE = 0100644,
	PATCH_EXECUTABLE = 0100755,
	PATCH_LINK = 0120000,
};

struct patch_side {
	enum patch_mode mode;
	struct buffer contents; /* Of a link, its target. */
};

/*
 * Appends what turns `before` into `now`, which may be nothing. The path has passed gitpath.h.
 * Call git_libgit2_init first.
 */
int patch_append(struct buffer *out, const char *path, const struct patch_side *before,
		 const struct patch_side *now);
