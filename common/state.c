#include "common/state.h"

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
