/* From this machine into a session. */
#include <fcntl.h>
#include <fts.h>
#include <string.h>

#include "clients/cli/copy.h"
#include "common/field.h"
#include "common/file.h"
#include "common/filename.h"
#include "common/own.h"
#include "common/text.h"

/* A file that claims to be small may be larger, as in /proc. */
#define SMALL_READ_MAX (32 * MIB)

static void on_written(void *context, struct client_answer *answer, const struct fault *fault)
{
	struct copy *copy = context;

	if (fault) {
		copy_complain(copy, fault);
	} else {
		progress_add(&copy->progress, (size_t)field_integer(answer->result, "size"), 0);
		progress_end_file(&copy->progress);
	}
	copy_end_call(copy);
}

static json_t *params_with_mode(const char *remote, mode_t mode)
{
	json_t *params = copy_params(remote);

	json_object_set_new(params, "mode", json_integer(mode & ACCESSPERMS));
	return params;
}

static int send_file(struct copy *copy, const char *local, const char *remote)
{
	AUTO_BUFFER struct buffer contents = { 0 };
	struct stat status;

	AUTO_CLOSE int fd = open(local, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;

	if (status.st_size > (off_t)COPY_SMALL_MAX) {
		if (copy_put(copy, remote, fd, local, &status) == 0)
			progress_end_file(&copy->progress);
		return 0;
	}

	int r = file_read_all(fd, SMALL_READ_MAX, &contents);
	if (r < 0)
		return r;

	struct client_request request = {
		.method = "file.write",
		.params = params_with_mode(remote, status.st_mode),
		.data = contents.data,
		.size = contents.size,
	};
	copy_begin_call(copy, &request, on_written, copy);
	return 0;
}

static int send_link(struct copy *copy, const char *local, const char *remote)
{
	char target[PATH_MAX + 1] = "";

	if (readlink(local, target, PATH_MAX) < 0)
		return -errno;

	AUTO_FREE char *text = filename_escape(target);
	struct client_request request = { .method = "file.symlink", .params = copy_params(remote) };

	json_object_set_new(request.params, "target", json_string(text));
	copy_begin_call(copy, &request, on_written, copy);
	return 0;
}

/* Returns 1 and says whether it is a directory, 0 if there is nothing, or complains. */
static int look_at(struct copy *copy, const char *remote, bool *ret_is_directory)
{
	AUTO_ANSWER struct client_answer answer = { 0 };
	struct invocation *invocation = copy->invocation;
	json_t *params = copy_params(remote);

	json_object_set_new(params, "follow", json_true());
	int r = invocation_call(invocation, "file.stat", params, &answer);
	*ret_is_directory = text_equal(field_text(answer.result, "type"), "directory");
	if (r == 0 || invocation->fault.kind == FAULT_FILE_NOT_FOUND)
		return r == 0;
	copy_complain(copy, &invocation->fault);
	return r;
}

/* One that exists keeps its mode, as with cp. A new one is open to its owner until it is filled. */
static void enter_directory(struct copy *copy, FTS *walk, FTSENT *entry, const char *remote)
{
	bool is_directory = false;
	bool parent_is_new = entry->fts_parent->fts_number;

	int r = parent_is_new ? 0 : look_at(copy, remote, &is_directory);
	if (r >= 0 && !is_directory) {
		r = copy_call(copy, "file.mkdir",
			      params_with_mode(remote, entry->fts_statp->st_mode | S_IRWXU), NULL);
		entry->fts_number = r == 0;
	}
	if (r < 0)
		fts_set(walk, entry, FTS_SKIP);
}

static void leave_directory(struct copy *copy, const FTSENT *entry, const char *remote)
{
	mode_t mode = entry->fts_statp->st_mode;

	if (!entry->fts_number || (mode & S_IRWXU) == S_IRWXU)
		return;
	copy_await_calls(copy);
	copy_call(copy, "file.mkdir", params_with_mode(remote, mode), NULL);
}

/* Returns an error of this machine's. fts_number says that we made the directory. */
static int visit(struct copy *copy, FTS *walk, FTSENT *entry, const char *remote)
{
	switch (entry->fts_info) {
	case FTS_D:
		enter_directory(copy, walk, entry, remote);
		return 0;
	case FTS_DP:
		leave_directory(copy, entry, remote);
		return 0;
	case FTS_F:
		return send_file(copy, entry->fts_path, remote);
	case FTS_SL:
	case FTS_SLNONE:
		return send_link(copy, entry->fts_path, remote);
	case FTS_DEFAULT:
		copy_skip_special(copy, entry->fts_path);
		return 0;
	case FTS_DC:
		return -ELOOP;
	default:
		return -entry->fts_errno;
	}
}

static void send_tree(struct copy *copy, const char *local, const char *remote)
{
	char *roots[] = { (char *)local, NULL };
	size_t root_length = 0;

	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	if (!walk) {
		copy_complain_locally(copy, -errno, "read", local);
		return;
	}

	for (FTSENT *entry; !copy->must_stop && (entry = fts_read(walk));) {
		if (entry->fts_level == FTS_ROOTLEVEL)
			root_length = entry->fts_pathlen;

		const char *below = entry->fts_path + root_length;
		AUTO_FREE char *path = copy_join(remote, below + strspn(below, "/"));

		int r = visit(copy, walk, entry, path);
		if (r < 0)
			copy_complain_locally(copy, r, "read", entry->fts_path);
	}
	fts_close(walk);
}

void copy_in(struct copy *copy, const char *local, const char *remote)
{
	AUTO_FREE char *name = copy_last_name(local);
	struct stat status;
	bool is_directory;

	if (stat(local, &status) < 0) {
		copy_complain_locally(copy, -errno, "read", local);
		return;
	}
	if (look_at(copy, remote, &is_directory) < 0)
		return;

	AUTO_FREE char *top = copy_join(remote, is_directory ? name : "");
	send_tree(copy, local, top);
	copy_await_calls(copy);
}
