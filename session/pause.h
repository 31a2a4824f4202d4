/*
 * Stopping a session, for a pause or for a snapshot: all inside it is frozen, and the display,
 * which would take a silent X server for a broken one, is stopped. The proxy runs on. It stays
 * frozen for as long as either wants that. All these functions may be repeated.
 */
#pragma once

#include "session/session.h"

/* These raise the events `paused` and `resumed`. */
int pause_begin(struct session *session, struct fault *fault);
int pause_end(struct session *session, struct fault *fault);

/* For a snapshot. These raise nothing, and need no freezer. */
int pause_hold(struct session *session, struct fault *fault);
int pause_release(struct session *session, struct fault *fault);
