/* Secrets for a new session. A value is never an argument, which every user could read. */
#pragma once

#include <jansson.h>

/* Turns the options --secret and --secret-file into `secrets` of params. 0 or EXIT_USAGE. */
int secrets_pass(const json_t *options, json_t *params);
