/* Starting deskbox-store, for the launcher and the keepers. session/store/verb.h has its verbs. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* The descriptors of a store that is started in this way. */
enum {
	STORE_FD_CALLER = 3, /* A connection for common/peer.h, or /dev/null. */
	STORE_FD_DATA,	     /* The data directory, for catalog_open. */
	STORE_FD_MORE,	     /* From here on, what the verb says. */
};

struct storejob {
	const char *verb;
	int program_fd;
	int data_fd;
	int caller_fd; /* -1 for none. */
	const int *more_fds;
	size_t more_count;
};

/* Returns the child's pid, which the caller or its reaper waits for. It outlives the caller. */
pid_t storejob_start(const struct storejob *job);

/* Has the unused layers removed in the background, if the store has any layers. */
void storejob_collect(int program_fd, int data_fd);
