#include "manager/statedir.h"

#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/own.h"
#include "common/state.h"
#include "common/text.h"
#include "manager/access.h"

#define FORMAT_VERSION "1"
#define LINE_FILE_MAX 4096
#define NEW_TOKEN_BYTES 32

/* Returns the first line of a file, to be freed, in *ret. */
static int read_line(int dir_fd, const char *name, char **ret)
{
	AUTO_BUFFER struct buffer text = { 0 };

	int r = file_read(dir_fd, name, LINE_FILE_MAX, &text);
	if (r < 0)
		return r;

	const char *line = (const char *)text.data;
	*ret = must_format("%.*s", (int)strcspn(line, "\r\n"), line);
	return 0;
}

/* A crash leaves either no file or the whole line. */
static int write_line(int dir_fd, const char *name, mode_t mode, const char *line)
{
	AUTO_FREE char *text = must_format("%s\n", line);
	AUTO_FREE char *draft = must_format("%s.new", name);

	unlinkat(dir_fd, draft, 0);

	int r = file_create(dir_fd, draft, mode, text, strlen(text));
	if (r < 0)
		return r;
	return renameat(dir_fd, draft, dir_fd, name) < 0 ? -errno : 0;
}

static int open_directory(struct statedir *state, struct fault *fault)
{
	struct stat status;

	int r = file_make_directories(AT_FDCWD, state->path, 0755);
	state->fd = open(state->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (state->fd < 0 || fstat(state->fd, &status) < 0)
		return fault_set(fault, FAULT_INVALID_PATH,
				 "Cannot use %s as the state directory (%s): choose another with "
				 "--state-dir.",
				 state->path, strerror(r < 0 ? -r : errno));

	/* Whoever can write there chooses what sessions are built from. */
	if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)))
		return fault_set(fault, FAULT_PERMISSION_DENIED,
				 "Another user can write to the state directory %s: make it yours "
				 "alone, or choose another with --state-dir.",
				 state->path);
	return 0;
}

static int lock_directory(struct statedir *state, struct fault *fault)
{
	state->lock_fd = openat(state->fd, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (state->lock_fd >= 0 && flock(state->lock_fd, LOCK_EX | LOCK_NB) == 0)
		return 0;
	if (errno != EWOULDBLOCK)
		return fault_errno(fault, -errno, "Cannot lock %s", state->path);
	return fault_set(fault, FAULT_CAPACITY,
			 "The state directory %s is in use by another manager: stop that one, or "
			 "choose another with --state-dir.",
			 state->path);
}

static int check_version(const struct statedir *state, struct fault *fault)
{
	AUTO_FREE char *version = NULL;

	int r = read_line(state->fd, "version", &version);
	if (r == -ENOENT)
		r = write_line(state->fd, "version", 0644, FORMAT_VERSION);
	if (r < 0)
		return fault_errno(fault, r, "Cannot use %s/version", state->path);
	if (version && !text_equal(version, FORMAT_VERSION))
		return fault_set(
			fault, FAULT_UNSUPPORTED,
			"The state directory %s has the format \"%.20s\", which this deskbox "
			"does not know: upgrade, or choose another with --state-dir.",
			state->path, version);
	return 0;
}

int statedir_init(struct statedir *state, const char *path, struct fault *fault)
{
	*state = (struct statedir){ .path = path, .fd = -1, .lock_fd = -1, .url_fd = -1 };

	if (open_directory(state, fault) < 0 || lock_directory(state, fault) < 0)
		return -EINVAL;
	return check_version(state, fault);
}

void statedir_finish(struct statedir *state)
{
	/*
	 * A client must not send the token to whoever gets the port next. The file is emptied,
	 * since a manager that has given up root cannot remove it.
	 */
	if (state->url_fd >= 0)
		(void)!ftruncate(state->url_fd, 0);
	close_fd(&state->url_fd);
	close_fd(&state->lock_fd);
	close_fd(&state->fd);
}

int statedir_open(const struct statedir *state, const char *name, struct fault *fault)
{
	int fd = openat(state->fd, name, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? fault_errno(fault, -errno, "Cannot open %s/%s", state->path, name) : fd;
}

bool statedir_find_sudo_caller(uid_t *ret_uid)
{
	const char *caller = getenv("SUDO_UID");
	long long uid;

	if (geteuid() != 0 || !caller || text_parse_integer(caller, 0, UINT32_MAX - 1, &uid) < 0)
		return false;
	*ret_uid = (uid_t)uid;
	return true;
}

/* Under sudo the token belongs to the user who asked. */
static int give_token_to_caller(int dir_fd)
{
	uid_t uid;

	if (statedir_find_sudo_caller(&uid) &&
	    fchownat(dir_fd, STATE_TOKEN_FILE, uid, (gid_t)-1, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	return 0;
}

static int load_stored_token(int dir_fd, char **ret_token)
{
	char fresh[2 * NEW_TOKEN_BYTES + 1];

	if (faccessat(dir_fd, STATE_TOKEN_FILE, F_OK, 0) < 0) {
		access_random_hex(NEW_TOKEN_BYTES, fresh);

		int r = write_line(dir_fd, STATE_TOKEN_FILE, 0600, fresh);
		if (r < 0)
			return r;
	}

	int r = give_token_to_caller(dir_fd);
	return r < 0 ? r : read_line(dir_fd, STATE_TOKEN_FILE, ret_token);
}

int statedir_load_token(const struct statedir *state, char **ret_token, struct fault *fault)
{
	const char *given = getenv("DESKBOX_TOKEN");
	AUTO_FREE char *token = given && *given ? must_strdup(given) : NULL;
	AUTO_FREE char *source = token ? must_strdup("DESKBOX_TOKEN")
				       : must_format("%s/" STATE_TOKEN_FILE, state->path);

	int r = token ? 0 : load_stored_token(state->fd, &token);
	if (r < 0)
		return fault_errno(fault, r, "Cannot use %s", source);
	if (!access_token_is_valid(token))
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"%s must hold %d to %d ASCII characters with no spaces: remove it to "
			"have a token generated.",
			source, ACCESS_TOKEN_MIN, ACCESS_TOKEN_MAX);
	*ret_token = take_ptr(&token);
	return 0;
}

int statedir_share_token(const struct statedir *state, const char *group, struct fault *fault)
{
	if (!group)
		return 0;

	const struct group *entry = getgrnam(group);
	if (!entry)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--token-group: there is no group \"%s\"; make it with groupadd.",
				 group);

	AUTO_CLOSE int fd = openat(state->fd, STATE_TOKEN_FILE, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return 0;
	if (fd < 0 || fchown(fd, (uid_t)-1, entry->gr_gid) < 0 || fchmod(fd, 0640) < 0)
		return fault_errno(fault, -errno,
				   "Cannot give %s/" STATE_TOKEN_FILE " to the group %s",
				   state->path, group);
	return 0;
}

int statedir_publish_url(struct statedir *state, const char *url, struct fault *fault)
{
	/* Clients believe the URL only while it has this lock, which no mere reader can take. */
	const struct flock alive = { .l_type = F_WRLCK };

	/* It is locked before others may read it, since a read lock of theirs would stop ours. */
	int r = write_line(state->fd, STATE_URL_FILE, 0600, url);
	if (r == 0)
		state->url_fd = openat(state->fd, STATE_URL_FILE, O_WRONLY | O_CLOEXEC);
	if (state->url_fd < 0 || fcntl(state->url_fd, F_OFD_SETLK, &alive) < 0 ||
	    fchmod(state->url_fd, 0644) < 0)
		return fault_errno(fault, r < 0 ? r : -errno, "Cannot write %s/" STATE_URL_FILE,
				   state->path);
	return 0;
}

int statedir_open_data(const struct statedir *state, const char *path, struct fault *fault)
{
	AUTO_FREE char *given =
		path ? must_strdup(path) : must_format("%s/" STATE_DATA_DIR, state->path);

	int r = file_make_directories(AT_FDCWD, given, 0755);
	AUTO_FREE char *absolute = realpath(given, NULL);
	AUTO_CLOSE int fd = absolute ? open(absolute, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	if (fd < 0)
		return fault_set(fault, FAULT_INVALID_PATH,
				 "Cannot use %s as the data directory (%s): choose another with "
				 "--data-dir.",
				 given, strerror(r < 0 ? -r : errno));

	r = write_line(state->fd, STATE_DATA_PATH_FILE, 0644, absolute);
	if (r < 0)
		return fault_errno(fault, r, "Cannot write %s/" STATE_DATA_PATH_FILE, state->path);
	return take_fd(&fd);
}
