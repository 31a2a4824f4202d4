/*
 * The AppArmor profile that lets our executables use user namespaces, where others may not (Ubuntu
 * 23.10 and later). It restricts nothing, and what they start inherits it: Chromium needs it too.
 */
#pragma once

#include <stdbool.h>

#include "common/fault.h"

#define APPARMOR_PARSER "apparmor_parser"

struct profile {
	char *name; /* Each directory has its own, so several builds can have one at once. */
	char *file;
	char *text;
};

/* For our executables in that directory, an absolute path with no link in it. */
void profile_init(struct profile *profile, const char *directory);
void profile_finish(struct profile *profile);

/* Whether AppArmor limits user namespaces, and the profile is not both loaded and installed. */
bool profile_is_needed(const struct profile *profile);

/* Has the parser check it, loads it, and then writes its file, for the next boot. */
int profile_install(const struct profile *profile, struct fault *fault);
