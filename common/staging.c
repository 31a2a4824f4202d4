#include "common/staging.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "common/own.h"
#include "common/text.h"

/* Each use of it is exclusive, so a name that is guessed does no more than make that use fail. */
static void choose_name(char ret[STAGING_NAME_SIZE])
{
	uint8_t bytes[8] = { 0 };

	while (getrandom(bytes, sizeof(bytes), 0) < 0 && errno == EINTR)
		continue;
	text_hex(bytes, sizeof(bytes), stpcpy(ret, ".deskbox-"));
}

/* A file with no name vanishes even if we are killed. Overlayfs has those since Linux 6.10. */
int staging_open(struct staging *staging, int dir_fd)
{
	char name[STAGING_NAME_SIZE];

	staging->dir_fd = dir_fd;
	staging->fd = openat(dir_fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (staging->fd >= 0 || errno != EOPNOTSUPP)
		return staging->fd < 0 ? -errno : 0;

	choose_name(name);
	staging->fd = openat(dir_fd, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
	if (staging->fd < 0)
		return -errno;
	memcpy(staging->name, name, sizeof(name));
	return 0;
}

/* A link cannot replace a file, so it gets a name of its own first. */
static int give_name(struct staging *staging)
{
	AUTO_FREE char *handle = must_format("/proc/self/fd/%d", staging->fd);
	char name[STAGING_NAME_SIZE];

	choose_name(name);
	if (linkat(AT_FDCWD, handle, staging->dir_fd, name, AT_SYMLINK_FOLLOW) < 0)
		return -errno;
	memcpy(staging->name, name, sizeof(name));
	return 0;
}

/* The mode comes after the link, which may need the right to write. */
int staging_commit(struct staging *staging, const char *name, mode_t mode)
{
	int r = staging->name[0] ? 0 : give_name(staging);
	if (r < 0)
		return r;

	if (fchmod(staging->fd, mode) < 0 ||
	    renameat(staging->dir_fd, staging->name, staging->dir_fd, name) < 0)
		return -errno;
	staging->name[0] = '\0';
	return 0;
}

void staging_finish(struct staging *staging)
{
	if (staging->name[0])
		unlinkat(staging->dir_fd, staging->name, 0);
	staging->name[0] = '\0';
	close_fd(&staging->fd);
	close_fd(&staging->dir_fd);
}

int staging_symlink(int dir_fd, const char *name, const char *target)
{
	char temporary[STAGING_NAME_SIZE];

	choose_name(temporary);
	if (symlinkat(target, dir_fd, temporary) < 0)
		return -errno;

	int r = renameat(dir_fd, temporary, dir_fd, name) < 0 ? -errno : 0;
	if (r < 0)
		unlinkat(dir_fd, temporary, 0);
	return r;
}
