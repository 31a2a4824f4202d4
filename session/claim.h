/* A warm session: at low priority while it waits, and with its caller's limits from then on. */
#pragma once

#include <jansson.h>

#include "session/session.h"

/* Sets the limits of params, and the usual priority. After a failure the session is of no use. */
int claim_session(struct session *session, const json_t *params, struct fault *fault);
