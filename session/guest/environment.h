/* Environment variables, held as a JSON object of strings until a program is started. */
#pragma once

#include <jansson.h>

#include "common/fault.h"
#include "session/guest/user.h"

#define ENVIRONMENT_SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* What a program of that user starts with, on top of an image's ENV or NULL. The caller owns it. */
json_t *environment_new(const struct user *user, json_t *base);

/* Checks the variables that a caller sent. Accepts NULL. */
int environment_check(json_t *variables, struct fault *fault);

/* For a child: makes these, once checked, its only variables. */
int environment_enter(json_t *variables);
