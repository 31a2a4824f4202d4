#include "session/guest/entries.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "common/field.h"
#include "common/file.h"
#include "common/filename.h"
#include "common/own.h"
#include "session/guest/listing.h"
#include "session/guest/path.h"
#include "session/guest/walk.h"

/* What every JSON reader holds exactly. A sparse file's size or a set time can be more. */
#define NUMBER_MAX (INT64_C(1) << 52)

#define PARENT_MODE 0755

const char *entries_type_name(mode_t mode)
{
	return S_ISREG(mode)   ? "file"
	       : S_ISDIR(mode) ? "directory"
	       : S_ISLNK(mode) ? "symlink"
			       : "other";
}

json_t *entries_describe(int dir_fd, const char *name, const char *shown, const struct stat *status)
{
	char target[PATH_MAX + 1];
	ssize_t size = S_ISLNK(status->st_mode) ? readlinkat(dir_fd, name, target, PATH_MAX) : -1;
	time_t seconds = MAX(-NUMBER_MAX, MIN(status->st_mtim.tv_sec, NUMBER_MAX));

	target[MAX(size, 0)] = '\0';
	return json_pack("{so ss sI si sf so*}", "name", path_to_json(shown), "type",
			 entries_type_name(status->st_mode), "size",
			 (json_int_t)MIN(status->st_size, NUMBER_MAX), "mode",
			 (int)(status->st_mode & ALLPERMS), "modified",
			 (double)seconds + (double)status->st_mtim.tv_nsec / 1e9, "target",
			 size < 0 ? NULL : path_to_json(target));
}

static int list_entry(const struct walk_entry *entry, void *context)
{
	struct stat status = { .st_mode = (mode_t)DTTOIF(entry->type) };

	int error =
		fstatat(entry->dir_fd, entry->name, &status, AT_SYMLINK_NOFOLLOW) < 0 ? errno : 0;
	if (error == ENOENT)
		return WALK_OVER;

	json_t *item = entries_describe(entry->dir_fd, entry->name, entry->path, &status);
	if (error != 0 ||
	    (S_ISDIR(status.st_mode) && (strlen(entry->path) >= PATH_MAX ||
					 faccessat(entry->dir_fd, entry->name, R_OK, 0) < 0)))
		json_object_set_new(item, "unreadable", json_true());
	return listing_add(context, item) ? WALK_ON : WALK_STOP;
}

int entries_list(const struct peer_call *call, json_t *result, struct buffer *tail,
		 struct fault *fault)
{
	AUTO_FREE char *path = path_param(call->params, "path", fault);
	AUTO_FREE char *after = filename_unescape(field_text(call->params, "after") ?: "");
	struct listing listing = listing_start(result, "entries", call->params);
	const struct walk walk = {
		.visit = list_entry,
		.after = after,
		.is_flat = !field_is_true(call->params, "recursive"),
		.context = &listing,
	};

	(void)tail;
	AUTO_CLOSE int fd = path ? path_open_directory(path, "list", fault) : -EINVAL;
	if (fd < 0)
		return fd;

	int r = walk_run(&walk, fd);
	return r < 0 ? path_fault(fault, r, "list", path) : 0;
}

/* The caller frees it. */
static char *last_name(const char *path)
{
	const char *end = path + strlen(path);

	while (end > path && end[-1] == '/')
		end--;
	if (end == path)
		return must_strdup("/");

	const char *slash = memrchr(path, '/', (size_t)(end - path));
	return must_format("%.*s", (int)(end - slash - 1), slash + 1);
}

int entries_stat(const struct peer_call *call, json_t *result, struct buffer *tail,
		 struct fault *fault)
{
	AUTO_FREE char *path = path_param(call->params, "path", fault);
	int flags = field_is_true(call->params, "follow") ? 0 : AT_SYMLINK_NOFOLLOW;
	struct stat status;

	(void)tail;
	if (!path)
		return -EINVAL;
	if (fstatat(AT_FDCWD, path, &status, flags) < 0)
		return path_fault(fault, -errno, "look at", path);

	AUTO_FREE char *name = last_name(path);
	json_object_update_new(result, entries_describe(AT_FDCWD, path, name, &status));
	return 0;
}

int entries_mkdir(const struct peer_call *call, json_t *result, struct buffer *tail,
		  struct fault *fault)
{
	AUTO_FREE char *path = path_param(call->params, "path", fault);
	struct stat status;

	(void)result;
	(void)tail;
	if (!path)
		return -EINVAL;

	int r = file_make_directories(AT_FDCWD, path, PARENT_MODE);
	if (r == 0 && (stat(path, &status) < 0 || !S_ISDIR(status.st_mode)))
		r = -EEXIST;
	if (r == 0 && field_exists(call->params, "mode") &&
	    chmod(path, (mode_t)field_integer(call->params, "mode")) < 0)
		r = -errno;
	return r < 0 ? path_fault(fault, r, "make the directory", path) : 0;
}
