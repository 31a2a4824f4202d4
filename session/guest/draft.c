#include "session/guest/draft.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "common/file.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/path.h"
#include "session/guest/regular.h"

/* As in the kernel. */
#define LINKS_MAX 40

#define NEW_FILE_MODE 0644
#define NEW_DIRECTORY_MODE 0755

/* Returns name in the directory that holds path, which is absolute. The caller frees it. */
static char *beside(const char *path, const char *name)
{
	return must_format("%.*s/%s", (int)(strrchr(path, '/') - path), path, name);
}

/* Follows the links at the end of a path, even to a file that does not exist yet. */
static int follow_links(const char *path, char **ret)
{
	AUTO_FREE char *current = must_strdup(path);
	char target[PATH_MAX];

	for (int i = 0; i <= LINKS_MAX; i++) {
		ssize_t size = readlink(current, target, sizeof(target) - 1);
		if (size < 0) {
			*ret = take_ptr(&current);
			return 0;
		}
		target[size] = '\0';

		char *next = target[0] == '/' ? must_strdup(target) : beside(current, target);
		free(current);
		current = next;
	}
	return -ELOOP;
}

/* Returns the mode that the file has, or that a new one gets. */
static int check_writable(const char *path, struct fault *fault)
{
	const char *name = strrchr(path, '/') + 1;
	struct stat status;

	if (!name[0] || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return path_fault(fault, -EISDIR, "write", path);
	if (stat(path, &status) < 0)
		return errno == ENOENT ? NEW_FILE_MODE : path_fault(fault, -errno, "write", path);
	if (regular_check(&status, "write", path, fault) < 0)
		return -EINVAL;

	/* A rename would ask only the directory. */
	if (access(path, W_OK) < 0)
		return path_fault(fault, -errno, "write", path);
	return (int)(status.st_mode & ALLPERMS);
}

static char *choose_name(const char *target)
{
	uint8_t bytes[8] = { 0 };
	char digits[2 * sizeof(bytes) + 1];

	while (getrandom(bytes, sizeof(bytes), 0) < 0 && errno == EINTR)
		continue;
	text_hex(bytes, sizeof(bytes), digits);

	AUTO_FREE char *name = must_format(".deskbox-%s", digits);
	return beside(target, name);
}

/* A draft with no name vanishes even if we are killed. Overlayfs has those since Linux 6.10. */
static int create(struct draft *draft)
{
	AUTO_FREE char *directory = beside(draft->target, "");

	int r = file_make_directories(AT_FDCWD, directory, NEW_DIRECTORY_MODE);
	if (r < 0)
		return r;

	draft->fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (draft->fd >= 0 || errno != EOPNOTSUPP)
		return draft->fd < 0 ? -errno : 0;

	AUTO_FREE char *name = choose_name(draft->target);
	draft->fd = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
	if (draft->fd < 0)
		return -errno;
	draft->name = take_ptr(&name);
	return 0;
}

int draft_begin(struct draft *draft, const char *path, int mode, struct fault *fault)
{
	int present_mode = check_writable(path, fault);
	if (present_mode < 0)
		return present_mode;

	draft->path = path;
	draft->mode = (mode_t)(mode == DRAFT_MODE_KEEP ? present_mode : mode);

	int r = follow_links(path, &draft->target) ?: create(draft);
	return r < 0 ? path_fault(fault, r, "write", path) : 0;
}

/* A link cannot replace a file, so the draft gets a name of its own first. */
static int give_name(struct draft *draft)
{
	AUTO_FREE char *handle = must_format("/proc/self/fd/%d", draft->fd);
	AUTO_FREE char *name = choose_name(draft->target);

	if (linkat(AT_FDCWD, handle, AT_FDCWD, name, AT_SYMLINK_FOLLOW) < 0)
		return -errno;
	draft->name = take_ptr(&name);
	return 0;
}

/* The disk is memory, so there is no sync. The mode comes last: a link needs the right to write. */
int draft_commit(struct draft *draft, struct fault *fault)
{
	int r = draft->name ? 0 : give_name(draft);

	if (r == 0 &&
	    (fchmod(draft->fd, draft->mode) < 0 || rename(draft->name, draft->target) < 0))
		r = -errno;
	if (r < 0)
		return path_fault(fault, r, "write", draft->path);
	free(take_ptr(&draft->name));
	return 0;
}

void draft_finish(struct draft *draft)
{
	if (draft->name)
		unlink(draft->name);
	close_fd(&draft->fd);
	free(take_ptr(&draft->name));
	free(take_ptr(&draft->target));
}

int draft_replace(const char *path, int mode, const void *data, size_t size, struct fault *fault)
{
	AUTO_DRAFT struct draft draft = DRAFT_EMPTY;

	int r = draft_begin(&draft, path, mode, fault);
	if (r < 0)
		return r;

	r = file_write_all(draft.fd, data, size);
	return r < 0 ? path_fault(fault, r, "write", path) : draft_commit(&draft, fault);
}
