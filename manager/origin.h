/* The origins that an operator names in flags. */
#pragma once

#include "common/fault.h"

/* Only the form that browsers send can match, and nothing else may get into a header. */
int origin_check(const char *option, const char *origin, struct fault *fault);
