/* Makes the session's programs trust its own certificate authority, and the operator's. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/fault.h"

/* certificates is a list, each the base64 of DER. */
int roots_install(json_t *certificates, bool has_browser, struct fault *fault);

/* For the programs that carry a list of their own, where the image has not named one. */
void roots_set_variables(json_t *variables);
