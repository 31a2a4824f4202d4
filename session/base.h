/* What a snapshot was taken on, and whether that is still what lies beneath it. */
#pragma once

#include <jansson.h>

#define BASE_FINGERPRINT_MAX 200

/*
 * Names the host's /usr, in printable ASCII: its system, its machine, and a hash that is the same
 * wherever the same packages are installed. It is worked out once for a process.
 */
const char *base_fingerprint(void);

/* A new string if the base of that checked record has changed since it was taken, or else NULL. */
json_t *base_warning(const char *name, const json_t *record);
