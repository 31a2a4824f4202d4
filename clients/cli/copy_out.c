/* From a session to this machine. Every name that the session gives goes through landing.h. */
#include <fcntl.h>
#include <string.h>
#include <sys/queue.h>

#include "clients/cli/copy.h"
#include "clients/cli/landing.h"
#include "common/field.h"
#include "common/file.h"
#include "common/filename.h"
#include "common/own.h"
#include "common/text.h"

/* A directory that we made, and whose mode waits until it is filled. */
struct unclosed {
	SLIST_ENTRY(unclosed) link;
	char *name;
	mode_t mode;
};

struct download {
	struct copy *copy;
	const char *source;

	/* The copy is `top` in the directory `root`, or with an empty top that directory itself. */
	char *root;
	char *top;
	int root_fd;

	SLIST_HEAD(, unclosed) unclosed; /* The last made comes first. */
};

struct small_file {
	struct download *download;
	char *name;
	mode_t mode;
};

/* Passes r on, and complains if it is an error. */
static int check(const struct download *download, int r, const char *name)
{
	if (r < 0) {
		AUTO_FREE char *path = copy_join(download->root, name);

		copy_complain_locally(download->copy, r, "write", path);
	}
	return r;
}

static int store(const struct small_file *file, const struct buffer *contents)
{
	AUTO_STAGING struct staging staging = STAGING_EMPTY;

	return landing_open_file(file->download->root_fd, file->name, &staging)
		       ?: file_write_all(staging.fd, contents->data, contents->size)
		       ?: landing_commit_file(&staging, file->name, file->mode);
}

static void on_read(void *context, struct client_answer *answer, const struct fault *fault)
{
	AUTO_FREE struct small_file *file = context;
	struct copy *copy = file->download->copy;

	if (fault) {
		copy_complain(copy, fault);
	} else if (check(file->download, store(file, &answer->data), file->name) == 0) {
		progress_add(&copy->progress, answer->data.size, 0);
		progress_end_file(&copy->progress);
	}
	free(file->name);
	copy_end_call(copy);
}

static void fetch_small(struct download *download, const char *remote, const char *name,
			mode_t mode)
{
	struct client_request request = { .method = "file.read", .params = copy_params(remote) };
	struct small_file *file = must_alloc(sizeof(*file));

	*file = (struct small_file){ download, must_strdup(name), mode };
	copy_begin_call(download->copy, &request, on_read, file);
}

static void fetch_large(struct download *download, const char *remote, const char *name,
			mode_t mode)
{
	AUTO_STAGING struct staging staging = STAGING_EMPTY;
	AUTO_FREE char *local = copy_join(download->root, name);

	if (check(download, landing_open_file(download->root_fd, name, &staging), name) == 0 &&
	    copy_get(download->copy, remote, staging.fd, local) == 0 &&
	    check(download, landing_commit_file(&staging, name, mode), name) == 0)
		progress_end_file(&download->copy->progress);
}

static int make_directory(struct download *download, const char *name, mode_t mode)
{
	int r = check(download, landing_make_directory(download->root_fd, name), name);
	if (r <= 0)
		return r;

	struct unclosed *directory = must_alloc(sizeof(*directory));
	*directory = (struct unclosed){ .name = must_strdup(name), .mode = mode };
	SLIST_INSERT_HEAD(&download->unclosed, directory, link);
	return 0;
}

static mode_t mode_of(const json_t *entry)
{
	return (mode_t)field_integer(entry, "mode");
}

static bool has_type(const json_t *entry, const char *type)
{
	return text_equal(field_text(entry, "type"), type);
}

/* entry is as file.stat gives it. */
static void fetch(struct download *download, const json_t *entry, const char *remote,
		  const char *name)
{
	AUTO_FREE char *target = filename_unescape(field_text(entry, "target") ?: "");

	if (field_is_true(entry, "unreadable"))
		copy_complain_locally(download->copy, -EACCES, "read", remote);
	else if (has_type(entry, "directory"))
		make_directory(download, name, mode_of(entry));
	else if (has_type(entry, "file") && field_integer(entry, "size") > (off_t)COPY_SMALL_MAX)
		fetch_large(download, remote, name, mode_of(entry));
	else if (has_type(entry, "file"))
		fetch_small(download, remote, name, mode_of(entry));
	else if (!has_type(entry, "symlink"))
		copy_skip_special(download->copy, remote);
	else if (check(download, landing_make_link(download->root_fd, name, target), name) == 0)
		progress_end_file(&download->copy->progress);
}

static void fetch_listed(struct download *download, const json_t *entry)
{
	AUTO_FREE char *below = filename_unescape(field_text(entry, "name") ?: "");
	AUTO_FREE char *remote = copy_join(download->source, below);

	/* Not copy_join, which would hide an empty name from the landing. */
	AUTO_FREE char *name =
		must_format("%s%s%s", download->top, download->top[0] ? "/" : "", below);
	fetch(download, entry, remote, name);
}

static void fetch_tree(struct download *download)
{
	AUTO_JSON json_t *after = NULL;
	struct copy *copy = download->copy;

	do {
		AUTO_ANSWER struct client_answer answer = { 0 };
		json_t *params = copy_params(download->source);

		json_object_update_new(params, json_pack("{sb so*}", "recursive", true, "after",
							 take_ptr(&after)));
		if (copy_call(copy, "file.list", params, &answer) < 0)
			return;

		const json_t *entries = json_object_get(answer.result, "entries");
		size_t count = json_array_size(entries);
		for (size_t i = 0; i < count && !copy->must_stop; i++)
			fetch_listed(download, json_array_get(entries, i));
		if (count > 0 && field_is_true(answer.result, "truncated"))
			after = json_incref(
				json_object_get(json_array_get(entries, count - 1), "name"));
	} while (after && !copy->must_stop);
}

static void download_finish(struct download *download)
{
	copy_await_calls(download->copy);
	while (!SLIST_EMPTY(&download->unclosed)) {
		AUTO_FREE struct unclosed *directory = SLIST_FIRST(&download->unclosed);
		AUTO_FREE char *name = directory->name;

		SLIST_REMOVE_HEAD(&download->unclosed, link);
		check(download, landing_close_directory(download->root_fd, name, directory->mode),
		      name);
	}
	close_fd(&download->root_fd);
	free(download->root);
	free(download->top);
}

/* Only what the user wrote decides this. Links are followed here, as cp follows them. */
static int choose_place(struct download *download, const char *local, bool is_tree)
{
	AUTO_FREE char *resolved = realpath(local, NULL);
	struct stat status;

	if (resolved && stat(resolved, &status) == 0 && S_ISDIR(status.st_mode)) {
		download->root = must_strdup(local);
		download->top = copy_last_name(download->source);
	} else {
		const char *path = resolved ?: local;
		size_t length = strlen(path);

		while (is_tree && length > 0 && path[length - 1] == '/')
			length--;

		AUTO_FREE char *trimmed = strndup(path, length);
		download->top = must_strdup(basename(trimmed));
		download->root = strndup(trimmed, length - strlen(download->top));
	}

	download->root_fd =
		open(download->root[0] ? download->root : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return download->root_fd < 0 ? -errno : 0;
}

/* Such as /dev/stdout, which is written to and not replaced. */
static bool is_stream(const char *local)
{
	struct stat status;

	return stat(local, &status) == 0 && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode));
}

static void fetch_to_stream(struct copy *copy, const char *remote, const char *local)
{
	AUTO_CLOSE int fd = open(local, O_WRONLY | O_NOCTTY | O_CLOEXEC);

	copy->progress.is_shown = false;
	if (fd < 0)
		copy_complain_locally(copy, -errno, "write", local);
	else
		copy_get(copy, remote, fd, local);
}

void copy_out(struct copy *copy, const char *remote, const char *local)
{
	AUTO_ANSWER struct client_answer top = { 0 };
	struct download download = { .copy = copy, .source = remote, .root_fd = -1 };

	if (is_stream(local)) {
		fetch_to_stream(copy, remote, local);
		return;
	}

	json_t *params = copy_params(remote);
	json_object_set_new(params, "follow", json_true());
	if (copy_call(copy, "file.stat", params, &top) < 0)
		return;

	/* The destination would become that link, and the next copy to it would follow it. */
	if (has_type(top.result, "symlink")) {
		copy_complain_locally(copy, -ELOOP, "read", remote);
		return;
	}

	bool is_tree = has_type(top.result, "directory");
	int r = choose_place(&download, local, is_tree);
	if (r < 0)
		copy_complain_locally(copy, r, "write", local);
	else if (!is_tree)
		fetch(&download, top.result, remote, download.top);
	else if (!download.top[0] ||
		 make_directory(&download, download.top, mode_of(top.result)) == 0)
		fetch_tree(&download);
	download_finish(&download);
}
