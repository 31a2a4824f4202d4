#include "session/guest/user.h"

#include <unistd.h>

#include "common/limits.h"
#include "common/spawn.h"

const struct user user_agent = { .name = "agent", .home = AGENT_HOME, .id = AGENT_UID };
const struct user user_root = { .name = "root", .home = "/root", .id = 0 };

bool user_exists(const struct user *user)
{
	return getuid() == user_root.id || getuid() == user->id;
}

int user_become(const struct user *user)
{
	return getuid() == user->id ? 0 : spawn_become(user->id, user->id);
}
