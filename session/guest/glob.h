/* Globs with *, ?, [...], ** and braces, over relative paths as the API has them. */
#pragma once

#include "session/guest/pattern.h"

/* The pattern matches whole paths. Returns NULL with a fault that names the parameter `name`. */
struct pattern *glob_compile(const char *glob, const char *name, struct fault *fault);

/* The same, but a glob with no slash matches a name at any depth. */
struct pattern *glob_compile_filter(const char *glob, const char *name, struct fault *fault);

/* How many bytes at the start are whole directories with no wildcard, with their slashes. */
size_t glob_fixed_length(const char *glob);

/* These take a path's bytes. The first returns as pattern_find does. */
int glob_matches(struct pattern *glob, const char *path);
bool glob_may_match_below(struct pattern *glob, const char *directory);
