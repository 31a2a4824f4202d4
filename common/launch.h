/* What the manager and the launcher agree on. docs/protocol.md tells how they talk. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

#include "common/limits.h"
#include "common/store.h"

/* The launcher's descriptors: a SOCK_SEQPACKET connection to the manager, and two directories. */
#define LAUNCHER_FD_MANAGER 3
#define LAUNCHER_FD_STATE 4
#define LAUNCHER_FD_DATA 5

/*
 * Started as root, deskbox uses host ids from here up, where systemd and useradd allocate none. The
 * first is the manager's own. Each session gets one of the blocks that follow.
 */
#define LAUNCH_UID_BASE 0x70000000U
#define LAUNCH_UID_BLOCK 0x10000U
#define LAUNCH_UID_BLOCKS 4000

/*
 * The launcher's only message: its checks have passed, and it takes requests. With it comes the
 * directory of the memory cgroup that sessions count against, if there is one.
 */
struct launch_ready {
	/* Whom the manager is to run as. The sessions' sockets admit that user. */
	uid_t uid;
	gid_t gid;

	/* For sessions that name none. Empty for the host's /usr. */
	char image[STORE_NAME_MAX + 1];
	bool host_has_desktop;
};

/* The manager's only message. With it comes the new process's first connection. */
struct launch_request {
	char id[SESSION_ID_SIZE]; /* For the keeper of that session, or empty for a store. */
};

/* Lower-case letters, digits and hyphens, short enough, and so safe as the name of a file. */
bool launch_id_is_valid(const char *id);

/*
 * The names in a directory that are ids, oldest first by the time of modification, without the
 * latest `omitted`. The caller owns *ret, an array.
 */
int launch_list_ids(int dir_fd, size_t omitted, json_t **ret);
