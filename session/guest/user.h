/* The two users of a session. They are fixed, so that nothing has to read /etc/passwd. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct user {
	const char *name;
	const char *home;
	uid_t id; /* Also its group. */
};

extern const struct user user_agent;
extern const struct user user_root;

/* False for root in a session that has only agent. */
bool user_exists(const struct user *user);

/* For a child: becomes that user for good. */
int user_become(const struct user *user);
