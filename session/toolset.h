/* The settings with which pip, git, sudo and apt work at once in a session. */
#pragma once

#include <stdbool.h>

#include "session/identity.h"

/* Adds them to a template's root. */
int toolset_install(int root_fd);

/* Adds them to a layer on the stage that goes beneath an image. root ends in "/", and has etc. */
int toolset_stage(const char *root, const struct identity *identity, bool has_apt);
