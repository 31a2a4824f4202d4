#include "session/guest/draft.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "common/file.h"
#include "common/own.h"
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

static bool has_last_name(const char *path)
{
	const char *name = basename(path);

	return name[0] && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

/* Returns the mode that the file has, or that a new one gets. */
static int check_writable(const char *path, bool sets_mode, struct fault *fault)
{
	struct stat status;

	if (!has_last_name(path))
		return path_fault(fault, -EISDIR, "write", path);
	if (stat(path, &status) < 0)
		return errno == ENOENT ? NEW_FILE_MODE : path_fault(fault, -errno, "write", path);
	if (regular_check(&status, "write", path, fault) < 0)
		return -EINVAL;

	/* A rename would ask only the directory. An owner who sets a mode could chmod first. */
	if (!(sets_mode && status.st_uid == geteuid()) && access(path, W_OK) < 0)
		return path_fault(fault, -errno, "write", path);
	return (int)(status.st_mode & ALLPERMS);
}

/* Returns the directory that holds path, which is made if it is missing. */
static int open_parent(const char *path)
{
	AUTO_FREE char *directory = beside(path, "");

	int r = file_make_directories(AT_FDCWD, directory, NEW_DIRECTORY_MODE);
	if (r < 0)
		return r;

	int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int draft_begin(struct draft *draft, const char *path, int mode, struct fault *fault)
{
	int present_mode = check_writable(path, mode != DRAFT_MODE_KEEP, fault);
	if (present_mode < 0)
		return present_mode;

	draft->path = path;
	draft->mode = (mode_t)(mode == DRAFT_MODE_KEEP ? present_mode : mode);

	int parent = follow_links(path, &draft->target) ?: open_parent(draft->target);
	int r = parent < 0 ? parent : staging_open(&draft->file, parent);
	return r < 0 ? path_fault(fault, r, "write", path) : 0;
}

/* The disk is memory, so there is no sync. */
int draft_commit(struct draft *draft, struct fault *fault)
{
	int r = staging_commit(&draft->file, basename(draft->target), draft->mode);

	return r < 0 ? path_fault(fault, r, "write", draft->path) : 0;
}

void draft_finish(struct draft *draft)
{
	staging_finish(&draft->file);
	free(take_ptr(&draft->target));
}

int draft_replace(const char *path, int mode, const void *data, size_t size, struct fault *fault)
{
	AUTO_DRAFT struct draft draft = DRAFT_EMPTY;

	int r = draft_begin(&draft, path, mode, fault);
	if (r < 0)
		return r;

	r = file_write_all(draft.file.fd, data, size);
	return r < 0 ? path_fault(fault, r, "write", path) : draft_commit(&draft, fault);
}

int draft_link(const char *path, const char *target, struct fault *fault)
{
	AUTO_CLOSE int parent = has_last_name(path) ? open_parent(path) : -EISDIR;

	int r = parent < 0 ? parent : staging_symlink(parent, basename(path), target);
	return r < 0 ? path_fault(fault, r, "make the link", path) : 0;
}
