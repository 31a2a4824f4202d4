/* The work of file.remove. */
#pragma once

#include "session/guest/job.h"

job_fn removal_remove;

/*
 * As path_param, for a name that is to be removed or renamed: it refuses "/", "." and "..", and
 * drops slashes at the end, which would make a link stand for its target.
 */
char *removal_param(const json_t *params, const char *name, const char *verb, struct fault *fault);

/* Removes path and all below it, following no link. It stops at the first thing that stays. */
int removal_remove_tree(const char *path, struct fault *fault);
