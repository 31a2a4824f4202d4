/* The sockets of remote CDP clients, on which each message ends with a NUL. */
#pragma once

#include "common/limits.h"
#include "common/peer.h"

/* From a client. Chromium exits on one of 100 MiB. */
#define REMOTE_MESSAGE_MAX (96 * MIB)

/* Unread by all clients together. Past it, the one that is furthest behind is dropped. */
#define REMOTE_UNREAD_MAX (256 * MIB)

void remote_start(void);

/* The manager's methods cdp.attach and cdp.version. */
void remote_on_attach(struct peer_call *call, void *context);
void remote_on_version(struct peer_call *call, void *context);
