/* What went wrong with a path, as the API's error kinds for files. */
#pragma once

#include "common/fault.h"

/* Sets "Cannot VERB PATH: cause." with the kind that fits error, a negative errno. Returns it. */
int path_fault(struct fault *fault, int error, const char *verb, const char *path);
