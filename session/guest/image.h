/* The image that a session is on: what it asks of commands, and what it has to have. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/fault.h"

/*
 * Checks the image for that kind of session, and adds what it lacks. record has its name as
 * `image`, and is JSON's null on the host's /usr. Call it before any command has run.
 */
int image_enter(json_t *record, bool has_screen, bool has_desktop, struct fault *fault);

/* Its ENV, checked, and its WORKDIR. Either may be NULL. */
json_t *image_variables(void);
const char *image_directory(void);
