/* The `region` parameter of the methods that look at the screen. */
#pragma once

#include <jansson.h>

#include "common/fault.h"
#include "display/canvas.h"

/*
 * Reads [x, y, width, height] for a screen of the given size. NULL is the whole screen. A region
 * that is empty, or not wholly on the screen, is invalid_params.
 */
int region_parse(const json_t *value, int width, int height, struct rect *ret, struct fault *fault);
