/* What every process agrees on about the names of images and snapshots. */
#pragma once

#include <stdbool.h>

#include "common/fault.h"

#define STORE_NAME_MAX 128

/* Where an image is asked for, this means none: the host's /usr. It is no valid name. */
#define STORE_IMAGE_HOST "/usr"

/* What `deskbox setup` builds, and managers use where the host's /usr has no desktop. */
#define STORE_IMAGE_DEFAULT "default"

/* Letters, digits and "._:-", with a letter or a digit first, and so safe as the name of a file. */
bool store_name_is_valid(const char *name);

/* The same, with invalid_params. noun is "image" or "snapshot". NULL is no valid name. */
int store_check_name(const char *noun, const char *name, struct fault *fault);
