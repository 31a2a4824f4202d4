/*
 * Accepts connections, also when descriptors have run out. A few are kept spare for that time, so
 * that a client is told what is wrong, and a POST can still destroy a session.
 */
#pragma once

#include <stdbool.h>

#include "manager/arrival.h"

/* The caller keeps listener_fd. */
void doorway_open(int listener_fd, arrival_fn *on_line);
void doorway_close(void);

/* Takes spares back. Returns false while some are in use, and nothing lasting should begin. */
bool doorway_restock(void);
