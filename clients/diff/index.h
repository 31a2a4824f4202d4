/* The paths in git's index, as gitformat-index(5) has them. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/limits.h"

/* Of the file, and of its paths together, which version 4 abbreviates. */
#define INDEX_SIZE_MAX (256 * MIB)

/* Returns an object with the paths as its keys, or NULL. It reads no checksum or extension. */
json_t *index_list(const uint8_t *data, size_t size);
