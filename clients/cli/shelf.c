#include "clients/cli/shelf.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "clients/cli/environment.h"
#include "clients/cli/id.h"
#include "common/field.h"
#include "common/file.h"
#include "common/own.h"
#include "common/recording.h"
#include "common/state.h"

static char *shelf_of_state_dir(const char *state_dir)
{
	AUTO_FREE char *data_dir = state_data_dir(state_dir);

	return must_format("%s/" RECORDINGS_DIR, data_dir);
}

/* That of the manager which runs, as for other commands, or else the first that exists. */
static char *usual_shelf(void)
{
	AUTO_FREE char *user_dir = state_user_dir();
	AUTO_FREE char *own = user_dir ? shelf_of_state_dir(user_dir) : NULL;
	AUTO_FREE char *shared = shelf_of_state_dir(STATE_SYSTEM_DIR);

	if (own && state_is_served(user_dir))
		return take_ptr(&own);
	if (!own || state_is_served(STATE_SYSTEM_DIR))
		return take_ptr(&shared);
	return access(own, F_OK) < 0 && access(shared, F_OK) == 0 ? take_ptr(&shared)
								  : take_ptr(&own);
}

static int list(struct shelf *shelf)
{
	AUTO_CLOSEDIR DIR *dir = opendir(shelf->path);
	const struct dirent *entry;

	if (!dir)
		return -errno;
	shelf->fd = fcntl(dirfd(dir), F_DUPFD_CLOEXEC, 0);
	if (shelf->fd < 0)
		return -errno;
	while ((entry = readdir(dir)))
		if (id_is_whole(entry->d_name) &&
		    json_array_append_new(shelf->ids, json_string(entry->d_name)) < 0)
			return -ENOMEM;
	return 0;
}

int shelf_open(struct shelf *shelf, struct invocation *invocation)
{
	const char *given = field_text(invocation->options, "data-dir");
	const char *state_dir = field_text(invocation->options, "state-dir")
					?: environment_get("DESKBOX_STATE_DIR");
	const char *named = given ?: state_dir;

	if (named && access(named, F_OK) < 0)
		return fault_errno(&invocation->fault, -errno, "Cannot open %s", named);

	shelf->path = given	  ? must_format("%s/" RECORDINGS_DIR, given)
		      : state_dir ? shelf_of_state_dir(state_dir)
				  : usual_shelf();
	shelf->ids = json_array();

	int r = list(shelf);
	if (r == -EACCES)
		return fault_set(&invocation->fault, FAULT_PERMISSION_DENIED,
				 "Cannot read %s; run this as the user who started the manager.",
				 shelf->path);
	if (r < 0 && r != -ENOENT)
		return fault_errno(&invocation->fault, r, "Cannot read %s", shelf->path);
	return 0;
}

void shelf_finish(struct shelf *shelf)
{
	free(take_ptr(&shelf->path));
	json_decref(take_ptr(&shelf->ids));
	close_fd(&shelf->fd);
}

static int explain_choice(const struct shelf *shelf, size_t count, const char *prefix,
			  struct fault *fault)
{
	if (json_array_size(shelf->ids) == 0)
		return fault_set(fault, FAULT_NOT_FOUND,
				 "There are no recordings in %s; make one with `deskbox create "
				 "--record`, or look elsewhere with --data-dir.",
				 shelf->path);
	if (!prefix)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "There are %zu recordings; give the id of one, from `deskbox "
				 "recordings`.",
				 count);
	if (count == 0)
		return fault_set(fault, FAULT_NOT_FOUND,
				 "No recording's id starts with \"%s\"; `deskbox recordings` lists "
				 "them. Only a session made with --record has one.",
				 prefix);
	return fault_set(fault, FAULT_INVALID_PARAMS,
			 "%zu recordings start with \"%s\"; give more of the id, from `deskbox "
			 "recordings`.",
			 count, prefix);
}

int shelf_choose(const struct shelf *shelf, const char *prefix, const char **ret,
		 struct fault *fault)
{
	const char *chosen = NULL;
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(shelf->ids); i++) {
		const char *id = json_string_value(json_array_get(shelf->ids, i));

		if (!prefix || id_matches(id, prefix)) {
			chosen = id;
			count++;
		}
	}
	if (count != 1)
		return explain_choice(shelf, count, prefix, fault);
	*ret = chosen;
	return 0;
}

static int remove_files(int shelf_fd, const char *id)
{
	AUTO_CLOSE int fd = openat(shelf_fd, id, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!dir)
		return -errno;
	take_fd(&fd);

	/* A recording has no directories, so any besides "." and ".." is somebody else's. */
	while ((entry = readdir(dir)))
		if (unlinkat(dirfd(dir), entry->d_name, 0) < 0 && errno != EISDIR &&
		    errno != ENOENT)
			return -errno;
	return unlinkat(shelf_fd, id, AT_REMOVEDIR) < 0 ? -errno : 0;
}

int shelf_remove(const struct shelf *shelf, const char *id, struct fault *fault)
{
	int r = remove_files(shelf->fd, id);

	/* A link or a stray file is listed, so it can be removed too. */
	if (r == -ENOTDIR)
		r = unlinkat(shelf->fd, id, 0) < 0 ? -errno : 0;
	if (r < 0 && r != -ENOENT)
		return fault_errno(fault, r, "Cannot remove %s/%s", shelf->path, id);
	return 0;
}
