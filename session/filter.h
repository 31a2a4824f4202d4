/* The system calls that a session may make. docs/sessions.md has the rules in brief. */
#pragma once

#include <stdbool.h>

/*
 * Confines this thread and its descendants for good. The caller has no-new-privileges set, or is
 * privileged in its user namespace. With browser, Chromium can build its own sandbox.
 * With gpu, a program can place its memory on the NUMA node that is nearest to a device.
 */
int filter_load(bool browser, bool gpu);
