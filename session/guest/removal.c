#include "session/guest/removal.h"

#include <fcntl.h>
#include <string.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/path.h"
#include "session/guest/walk.h"

struct removal {
	const char *path;
	struct fault *fault;
	bool has_fault;
};

char *removal_param(const json_t *params, const char *name, const char *verb, struct fault *fault)
{
	AUTO_FREE char *path = path_param(params, name, fault);
	if (!path)
		return NULL;

	for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
		path[--size] = '\0';

	const char *last = strrchr(path, '/') + 1;
	if (last[0] && !text_equal(last, ".") && !text_equal(last, ".."))
		return take_ptr(&path);
	path_refuse(fault, FAULT_INVALID_PATH, verb, path, "the path has to end in a name");
	return NULL;
}

/* cause is what to report, if not 0, in place of the call's own error. */
static int remove_entry(struct removal *removal, const struct walk_entry *entry, int flags,
			int cause)
{
	if (unlinkat(entry->dir_fd, entry->name, flags) == 0 || errno == ENOENT)
		return WALK_ON;

	int error = cause ?: -errno;
	AUTO_FREE char *path = path_join(removal->path, entry->path);

	removal->has_fault = true;
	return path_fault(removal->fault, error, "remove", path);
}

static int on_visit(const struct walk_entry *entry, void *context)
{
	return entry->type == DT_DIR ? WALK_ON : remove_entry(context, entry, 0, 0);
}

static int on_leave(const struct walk_entry *entry, int error, void *context)
{
	return remove_entry(context, entry, AT_REMOVEDIR, error);
}

int removal_remove_tree(const char *path, struct fault *fault)
{
	struct removal removal = { path, fault, false };
	const struct walk walk = { on_visit, on_leave, .context = &removal };

	/* This also shows that the directory itself may go, before anything in it does. */
	if (remove(path) == 0)
		return 0;
	if (errno != ENOTEMPTY)
		return path_fault(fault, -errno, "remove", path);

	AUTO_CLOSE int fd = walk_open(AT_FDCWD, path);
	int r = fd < 0 ? fd : walk_run(&walk, fd);
	if (r == 0 && rmdir(path) < 0)
		r = -errno;
	return r < 0 && !removal.has_fault ? path_fault(fault, r, "remove", path) : r;
}

int removal_remove(const struct peer_call *call, json_t *result, struct buffer *tail,
		   struct fault *fault)
{
	AUTO_FREE char *path = removal_param(call->params, "path", "remove", fault);

	(void)result;
	(void)tail;
	if (!path)
		return -EINVAL;
	if (field_is_true(call->params, "recursive"))
		return removal_remove_tree(path, fault);
	if (remove(path) == 0)
		return 0;
	if (errno == ENOTEMPTY)
		return path_refuse(fault, FAULT_IS_DIRECTORY, "remove", path,
				   "it is a directory that is not empty, so set \"recursive\"");
	return path_fault(fault, -errno, "remove", path);
}
