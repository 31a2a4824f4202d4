/* The settings files of the desktop's programs, which are built into the guest. */
#pragma once

#include <stddef.h>

#include "common/fault.h"

#define SETTINGS_JWM_PATH "/etc/jwm/deskbox.xml"

/* Writes them under /etc. It follows links, so call it before any command has run. */
int settings_install(struct fault *fault);

/* Makes or replaces one file that all may read, and the directories above it. */
int settings_put(const char *path, const void *data, size_t size, struct fault *fault);
