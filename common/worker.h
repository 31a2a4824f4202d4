/* What a worker of a session finds when it starts, and how those outside confine themselves. */
#pragma once

#include <stdbool.h>

#include "common/peer.h"

/* Every worker: the listening socket on which the manager connects. */
#define WORKER_FD_LISTENER 3

/* The display and the proxy: a connection to the keeper, and a memfd that outlasts a restart. */
#define WORKER_FD_KEEPER 4
#define WORKER_FD_MEMORY 5

/* The guest: the listener that it gives to the page worker, and that worker's executable. */
#define GUEST_FD_PAGE_LISTENER 4
#define GUEST_FD_PAGE_PROGRAM 5

/* The guest: a read-only view of the session's root as it began, which is mounted nowhere. */
#define GUEST_FD_ORIGINAL 6

/*
 * Leaves this process with an empty read-only root, no capabilities and no way to gain any, in
 * namespaces of its own. Without keep_network it has no network either. Call it before starting a
 * thread, and after whatever has to read a file.
 */
int worker_confine(bool keep_network);

/* Returns the peer on WORKER_FD_KEEPER. When the keeper hangs up, this process exits. */
struct peer *worker_connect_keeper(void);
