/* Makes the session's programs trust its own certificate authority, and the operator's. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "common/fault.h"

/* certificates is a list, each the base64 of DER. */
int roots_install(json_t *certificates, bool has_browser, struct fault *fault);

/* Whether path, which has that status, is as roots_install left it, and so is nobody's change. */
bool roots_is_pristine(const char *path, const struct stat *status);

/* For the programs that carry a list of their own, and do not read the system's. */
void roots_set_variables(json_t *variables);
