/*
 * Pausing a session: all inside it is frozen, and the display, which would take a silent X server
 * for a broken one, is stopped. The proxy runs on. Both functions may be repeated.
 */
#pragma once

#include "session/session.h"

/* These raise the events `paused` and `resumed`. */
int pause_begin(struct session *session, struct fault *fault);
int pause_end(struct session *session, struct fault *fault);
