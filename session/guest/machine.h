/* Whether the programs of the session's root are for this CPU. */
#pragma once

#include "common/fault.h"

/* Looks at a few programs, and fails if all of those are for another. name is the image's. */
int machine_check(const char *name, struct fault *fault);
