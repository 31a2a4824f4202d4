/*
 * Saving a session's files. The keeper starts a store on the upper directories and holds the
 * session still while that copies them, but never reads them itself. Calls are served one after
 * another.
 */
#pragma once

#include "common/peer.h"
#include "session/session.h"

/* Serves snapshot.create. */
void snapshot_create(struct peer_call *call, struct session *session);

/* The session ends: fails every call, and lets go of the session. */
void snapshot_abort(void);

/* Afterwards. Waits for a store that is still there, which may be waiting for the disk. */
void snapshot_finish(void);
