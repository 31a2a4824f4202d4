#include "session/guest/move.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "common/field.h"
#include "common/file.h"
#include "common/filename.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/path.h"
#include "session/guest/removal.h"
#include "session/guest/walk.h"

#define PARENT_MODE 0755
#define COPY_SIZE (64 * MIB)

struct move {
	const char *from;
	const char *to;
	unsigned int flags; /* For renameat2. */
};

static int copy_contents(int dir_fd, const char *name, const char *to)
{
	AUTO_CLOSE int in = openat(dir_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_CLOSE int out = in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t n = out < 0 ? -1 : 1;

	while (n > 0)
		n = sendfile(out, in, NULL, COPY_SIZE);
	return n < 0 ? -errno : 0;
}

static int copy_link(int dir_fd, const char *name, const char *to)
{
	char target[PATH_MAX + 1];

	ssize_t size = readlinkat(dir_fd, name, target, PATH_MAX);
	if (size < 0)
		return -errno;
	target[size] = '\0';
	return symlink(target, to) < 0 ? -errno : 0;
}

int move_copy_attributes(int dir_fd, const char *name, const char *to)
{
	struct stat status;

	if (fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;

	/* The copy belongs to agent, so it must not run as its owner where another's did. */
	mode_t kept = status.st_uid == getuid() ? ALLPERMS : ALLPERMS & ~(S_ISUID | S_ISGID);
	const struct timespec times[] = { status.st_atim, status.st_mtim };

	if (!S_ISLNK(status.st_mode) && chmod(to, status.st_mode & kept) < 0)
		return -errno;
	return utimensat(AT_FDCWD, to, times, AT_SYMLINK_NOFOLLOW) < 0 ? -errno : 0;
}

int move_copy_entry(int dir_fd, const char *name, unsigned char type, const char *to)
{
	int r;

	if (type == DT_DIR)
		return mkdir(to, 0700) < 0 ? -errno : 0;
	if (type == DT_REG)
		r = copy_contents(dir_fd, name, to);
	else if (type == DT_LNK)
		r = copy_link(dir_fd, name, to);
	else
		r = mknod(to, (mode_t)DTTOIF(type), 0) < 0 ? -errno : 0;
	return r < 0 ? r : move_copy_attributes(dir_fd, name, to);
}

/* A directory has to be one that can be emptied. */
static int copy_one(int dir_fd, const char *name, unsigned char type, const char *to)
{
	if (type == DT_DIR && faccessat(dir_fd, name, W_OK, 0) < 0)
		return -errno;
	return move_copy_entry(dir_fd, name, type, to);
}

static int on_visit(const struct walk_entry *entry, void *context)
{
	AUTO_FREE char *to = path_join(context, entry->path);

	return copy_one(entry->dir_fd, entry->name, entry->type, to) ?: WALK_ON;
}

static int on_leave(const struct walk_entry *entry, int error, void *context)
{
	AUTO_FREE char *to = path_join(context, entry->path);

	return error ?: move_copy_attributes(entry->dir_fd, entry->name, to) ?: WALK_ON;
}

static int copy_tree(const char *from, mode_t mode, char *to)
{
	const struct walk walk = { on_visit, on_leave, .context = to };

	int r = copy_one(AT_FDCWD, from, (unsigned char)IFTODT(mode), to);
	if (r < 0 || !S_ISDIR(mode))
		return r;

	AUTO_CLOSE int fd = walk_open(AT_FDCWD, from);
	return fd < 0 ? fd : walk_run(&walk, fd) ?: move_copy_attributes(AT_FDCWD, from, to);
}

/* The caller frees it. */
static char *parent_of(const char *path)
{
	AUTO_FREE char *copy = must_strdup(path);

	return must_strdup(dirname(copy));
}

static bool is_within(const char *path, const char *directory)
{
	AUTO_FREE char *inner = realpath(path, NULL);
	AUTO_FREE char *outer = realpath(directory, NULL);
	const char *rest = inner && outer ? text_after(inner, outer) : NULL;

	return rest && (rest[0] == '/' || !rest[0]);
}

/* The copy is made beside its place and renamed, so that a failure changes neither end. */
static int copy_into_place(const struct move *move, mode_t mode)
{
	AUTO_FREE char *from_parent = parent_of(move->from);
	AUTO_FREE char *to_parent = parent_of(move->to);
	AUTO_FREE char *scratch = path_join(to_parent, ".deskbox-XXXXXX");
	struct fault ignored;

	if (S_ISDIR(mode) && is_within(to_parent, move->from))
		return -EINVAL;
	if (access(from_parent, W_OK) < 0 || !mkdtemp(scratch))
		return -errno;

	AUTO_FREE char *copy = path_join(scratch, "copy");
	int r = copy_tree(move->from, mode, copy);
	if (r == 0 && renameat2(AT_FDCWD, copy, AT_FDCWD, move->to, move->flags) < 0)
		r = -errno;
	removal_remove_tree(scratch, &ignored);
	return r;
}

static int explain(const struct move *move, int error, struct fault *fault)
{
	AUTO_FREE char *from = filename_escape(move->from);
	AUTO_FREE char *verb = must_format("move %.800s to", from);

	if (error == -EINVAL)
		return path_refuse(fault, FAULT_INVALID_PATH, verb, move->to,
				   "a directory cannot go inside itself");
	if (error == -EISDIR)
		return path_refuse(fault, FAULT_IS_DIRECTORY, verb, move->to,
				   "that is a directory, and \"to\" is the whole new path");
	return path_fault(fault, error, verb, move->to);
}

static int carry_out(const struct move *move, struct fault *fault)
{
	AUTO_FREE char *parent = parent_of(move->to);
	struct stat status;

	if (lstat(move->from, &status) < 0)
		return path_fault(fault, -errno, "move", move->from);

	int r = file_make_directories(AT_FDCWD, parent, PARENT_MODE);
	if (r == 0 && renameat2(AT_FDCWD, move->from, AT_FDCWD, move->to, move->flags) < 0)
		r = -errno;
	if (r != -EXDEV)
		return r < 0 ? explain(move, r, fault) : 0;

	/* /tmp, /usr and the rest are separate mounts. */
	r = copy_into_place(move, status.st_mode);
	return r < 0 ? explain(move, r, fault) : removal_remove_tree(move->from, fault);
}

int move_file(const struct peer_call *call, json_t *result, struct buffer *tail,
	      struct fault *fault)
{
	AUTO_FREE char *from = removal_param(call->params, "path", "move", fault);
	AUTO_FREE char *to =
		from ? removal_param(call->params, "to", "move a file to", fault) : NULL;
	unsigned int flags = field_is_true(call->params, "replace") ? 0 : RENAME_NOREPLACE;

	(void)result;
	(void)tail;
	return to ? carry_out(&(struct move){ from, to, flags }, fault) : -EINVAL;
}
