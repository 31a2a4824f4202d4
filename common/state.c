#include "common/state.h"

#include <fcntl.h>
#include <limits.h>

#include "common/file.h"
#include "common/own.h"

char *state_user_dir(void)
{
	const char *state_home = getenv("XDG_STATE_HOME");
	const char *home = getenv("HOME");

	if (state_home && state_home[0] == '/')
		return must_format("%s/deskbox", state_home);
	if (home && home[0] == '/')
		return must_format("%s/.local/state/deskbox", home);
	return NULL;
}

char *state_default_dir(void)
{
	return geteuid() == 0 ? must_strdup(STATE_SYSTEM_DIR) : state_user_dir();
}

/* A manager that crashed has left its URL behind, and anybody may have that port by now. */
bool state_is_served(const char *state_dir)
{
	AUTO_FREE char *path = must_format("%s/" STATE_URL_FILE, state_dir);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct flock lock = { .l_type = F_RDLCK };

	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;
}

char *state_served_dir(void)
{
	AUTO_FREE char *own = state_user_dir();

	if (own && state_is_served(own))
		return take_ptr(&own);
	return state_is_served(STATE_SYSTEM_DIR) ? must_strdup(STATE_SYSTEM_DIR) : NULL;
}

char *state_data_dir(const char *state_dir)
{
	AUTO_FREE char *path = must_format("%s/" STATE_DATA_PATH_FILE, state_dir);
	AUTO_BUFFER struct buffer line = { 0 };

	if (file_read(AT_FDCWD, path, PATH_MAX + 1, &line) < 0 || line.size < 2)
		return must_format("%s/" STATE_DATA_DIR, state_dir);
	return must_format("%.*s", (int)line.size - 1, (const char *)line.data);
}

char *state_local_data_dir(const char *state_dir)
{
	const char *variable = getenv("DESKBOX_STATE_DIR");

	if (state_dir || (variable && *variable))
		return state_data_dir(state_dir ?: variable);

	AUTO_FREE char *found = state_served_dir() ?: state_default_dir();
	return found ? state_data_dir(found) : NULL;
}
