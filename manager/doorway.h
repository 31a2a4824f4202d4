/*
 * Accepts connections, also when descriptors have run out. A few are kept spare for that time, so
 * that a client is told what is wrong, and a POST can still destroy a session.
 */
#pragma once

#include <stdbool.h>

#include "manager/arrival.h"

/* tls_fd is -1 if there is no such listener. The caller keeps both. */
void doorway_open(int plain_fd, int tls_fd, arrival_fn *on_line);
void doorway_close(void);

/* Takes spares back. Returns false while some are in use, and nothing lasting should begin. */
bool doorway_restock(void);
