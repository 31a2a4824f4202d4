/* An image's lists of users and groups, with the session's own added. */
#pragma once

#include "common/fault.h"

/* Adds agent, and root if it is missing. A file that has them already is left as it is. */
int accounts_install(struct fault *fault);
