/* Who a session is on the host: a block of ids of its own, or the ordinary user who started us. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/launch.h"

/* A block's ids are those from 0 to 65534 inside, and last the display's and the proxy's. */
#define IDENTITY_INSIDE_COUNT (LAUNCH_UID_BLOCK - 1)

/* The block after the last that a session can get. */
#define IDENTITY_SPARE_BASE (LAUNCH_UID_BASE + (LAUNCH_UID_BLOCKS + 1) * LAUNCH_UID_BLOCK)

struct identity {
	uid_t base; /* The host's uid and gid for root inside, or 0 with no block. */
};

static inline bool identity_has_block(const struct identity *identity)
{
	return identity->base != 0;
}

/* For work outside any session. For root it is the block that no session gets. */
struct identity identity_spare(void);

/*
 * For root. Claims a block that no session on this machine has, for as long as the returned
 * descriptor or a copy of it is open. Returns -EUSERS if all are taken.
 */
int identity_claim(struct identity *ret);

/*
 * Gives this process, which must have one thread, a mount namespace of its own. An ordinary user
 * also gets a user namespace, in which it keeps its ids and may mount and make networks.
 */
int identity_enter_workshop(const struct identity *identity);

/* Writes the id maps of a child that was cloned into a new user namespace. */
int identity_map_child(const struct identity *identity, pid_t pid);

/* The same from outside a workshop, and an ordinary user is root inside in place of agent. */
int identity_map_as_root(const struct identity *identity, pid_t pid);

/*
 * For root. Returns a user namespace for an id-mapped mount, in which files of that owner and group
 * are agent's, and root's are root's inside. All others are nobody's.
 */
int identity_map_owner(const struct identity *identity, uid_t uid, gid_t gid);

/* Makes path belong to the user and group that have that id inside. */
int identity_give(const struct identity *identity, const char *path, uid_t inside_id);

/* Becomes the user that the display and the proxy run as. */
int identity_become_worker(const struct identity *identity);
