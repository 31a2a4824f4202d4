#include "session/stage.h"

#include <sys/stat.h>

#include "common/own.h"

int stage_make(const char *prefix, const struct stage_directory *list,
	       const struct identity *identity)
{
	for (; list->path; list++) {
		AUTO_FREE char *path = must_format("%s%s", prefix, list->path);

		if (mkdir(path, 0700) < 0 || chmod(path, list->mode) < 0)
			return -errno;

		int r = identity_give(identity, path, list->owner);
		if (r < 0)
			return r;
	}
	return 0;
}
