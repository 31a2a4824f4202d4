/* The state directory: claiming it, and the files in it that local clients read. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/fault.h"

struct statedir {
	const char *path;
	int fd;
	int lock_fd;
	int url_fd;
};

/* Makes it if it is missing, and locks it. Call statedir_finish whether or not this succeeds. */
int statedir_init(struct statedir *state, const char *path, struct fault *fault);

/* Withdraws the URL and lets go of the lock. */
void statedir_finish(struct statedir *state);

/* Returns a descriptor of a directory in it, which stays usable once root is given up. */
int statedir_open(const struct statedir *state, const char *name, struct fault *fault);

/* $DESKBOX_TOKEN, else the stored token, else a new one that is then stored. Free *ret_token. */
int statedir_load_token(const struct statedir *state, char **ret_token, struct fault *fault);

/* Lets a group read the stored token, if there is one. With NULL it does nothing. */
int statedir_share_token(const struct statedir *state, const char *group, struct fault *fault);

/* Tells local clients where the manager listens. */
int statedir_publish_url(struct statedir *state, const char *url, struct fault *fault);

/*
 * Makes the data directory at path, or with NULL the default one, and returns an O_PATH descriptor.
 * Local clients are told where it is, and that stays when the manager has gone.
 */
int statedir_open_data(const struct statedir *state, const char *path, struct fault *fault);

/* Whether this process is root by way of sudo. If so, *ret_uid is the user who asked. */
bool statedir_find_sudo_caller(uid_t *ret_uid);
