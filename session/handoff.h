/*
 * What the launcher gives a keeper. Its arguments are the session's id, the base of its identity,
 * whether it may have the GPUs, and the offers of offer.h, and these are its descriptors.
 */
#pragma once

#include "common/spawn.h"
#include "session/cgroup.h"
#include "session/program.h"

#define KEEPER_GPU "gpu"
#define KEEPER_NO_GPU "no-gpu"

#define KEEPER_ARGUMENT_OFFERS 4

enum {
	KEEPER_FD_MANAGER = 3, /* The first connection. */
	KEEPER_FD_DIRECTORY,   /* The lease on sessions/ID. */
	KEEPER_FD_TEMPLATE,    /* A share in the lease on the template. */
	KEEPER_FD_CLAIM,       /* Holds the block of ids, or is /dev/null. */
	KEEPER_FD_DATA,	       /* The data directory, which has the store. */

	/* In the order of enum program_id, from the guest on. */
	KEEPER_FD_PROGRAMS,

	/* The parents, in the order of enum controller, with /dev/null for one that is missing. */
	KEEPER_FD_CGROUPS = KEEPER_FD_PROGRAMS + PROGRAM_COUNT - PROGRAM_GUEST,
	KEEPER_FD_COUNT = KEEPER_FD_CGROUPS + CONTROLLER_COUNT,
};

_Static_assert(KEEPER_FD_COUNT <= SPAWN_FDS_MAX, "spawn_arrange has to place them all");

static inline int keeper_program_fd(enum program_id id)
{
	return KEEPER_FD_PROGRAMS + (int)id - PROGRAM_GUEST;
}
