/*
 * Fetches the events that the guest and the page worker raise, and passes them to the keeper. Those
 * two are not believed: each may raise only its own types, in their declared shape. The manager
 * asks and they answer, so it also sets the pace.
 */
#pragma once

#include "manager/session.h"

/* Goes on until the session ends. A session with no screen has no such events. */
void collector_start(struct session *session);
