/* The system calls that a session may make. docs/sessions.md has the rules in brief. */
#pragma once

#include <stdbool.h>

/*
 * Confines this thread and its descendants for good. The caller has no-new-privileges set, or is
 * privileged in its user namespace. With browser, Chromium can build its own sandbox.
 */
int filter_load(bool browser);
