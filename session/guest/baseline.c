#include "session/guest/baseline.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/folder.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/move.h"
#include "session/guest/path.h"
#include "session/guest/removal.h"
#include "session/guest/walk.h"

#define VERB "keep the original of"

static int on_visit(const struct walk_entry *entry, void *context)
{
	AUTO_FREE char *to = path_join(context, entry->path);
	bool is_gits = text_after(entry->path, ".git/") || strstr(entry->path, "/.git/");

	/* A repository's history may be most of the folder, and no diff looks into it. */
	if (is_gits && entry->type == DT_REG &&
	    linkat(entry->dir_fd, entry->name, AT_FDCWD, to, 0) == 0)
		return WALK_ON;
	return move_copy_entry(entry->dir_fd, entry->name, entry->type, to) ?: WALK_ON;
}

static int on_leave(const struct walk_entry *entry, int error, void *context)
{
	AUTO_FREE char *to = path_join(context, entry->path);

	return error ?: move_copy_attributes(entry->dir_fd, entry->name, to) ?: WALK_ON;
}

static int copy_folder(int fd, char *to)
{
	const struct walk walk = { on_visit, on_leave, .context = to };

	return move_copy_entry(fd, ".", DT_DIR, to)
		       ?: walk_run(&walk, fd) ?: move_copy_attributes(fd, ".", to);
}

/* An earlier original stays until the new one is whole. */
static int replace_original(int fd, const char *name)
{
	AUTO_FREE char *original = path_join(FOLDER_ORIGINALS, name);
	char scratch[] = FOLDER_HOME "/.deskbox-XXXXXX";
	struct fault ignored;

	int r = file_make_directories(AT_FDCWD, FOLDER_ORIGINALS, 0755);
	if (r < 0 || !mkdtemp(scratch))
		return r ?: -errno;

	AUTO_FREE char *copy = path_join(scratch, "copy");
	r = copy_folder(fd, copy);
	if (r == 0)
		removal_remove_tree(original, &ignored);
	if (r == 0 && rename(copy, original) < 0)
		r = -errno;
	removal_remove_tree(scratch, &ignored);
	return r;
}

int baseline_take(const struct peer_call *call, json_t *result, struct buffer *tail,
		  struct fault *fault)
{
	AUTO_FREE char *path = removal_param(call->params, "path", VERB, fault);
	struct statx status;

	(void)result;
	(void)tail;
	if (!path)
		return -EINVAL;

	const char *name = text_after(path, FOLDER_HOME "/");
	if (!name || strchr(name, '/') || text_equal(name, FOLDER_ORIGINALS_NAME))
		return path_refuse(fault, FAULT_INVALID_PATH, VERB, path,
				   "it has to be a directory such as " FOLDER_HOME "/project");

	AUTO_CLOSE int fd = walk_open(AT_FDCWD, path);
	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, 0, &status) < 0)
		return path_fault(fault, fd < 0 ? fd : -errno, VERB, path);
	if (status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return path_refuse(fault, FAULT_INVALID_PATH, VERB, path,
				   "it is a share, whose original is the host's directory");

	int r = replace_original(fd, name);
	return r < 0 ? path_fault(fault, r, VERB, path) : 0;
}
