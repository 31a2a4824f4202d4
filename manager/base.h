/* What a session is built on when its caller names no image. */
#pragma once

#include <jansson.h>

#include "common/fault.h"
#include "common/launch.h"

void base_init(const struct launch_ready *ready);

/*
 * Settles "image" in the parameters of session.create, so that equal roots have equal parameters.
 * Fails for a screen on a host's /usr that has no desktop.
 */
int base_choose(json_t *params, struct fault *fault);
