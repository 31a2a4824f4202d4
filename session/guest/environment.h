/* Environment variables, held as a JSON object of strings until a program is started. */
#pragma once

#include <jansson.h>

#include "common/fault.h"
#include "session/guest/user.h"

/* What every program of that user starts with. The caller owns it. */
json_t *environment_new(const struct user *user);

/* Checks the variables that a caller sent. Accepts NULL. */
int environment_check(json_t *variables, struct fault *fault);

/* For a child: makes these, once checked, its only variables. */
int environment_enter(json_t *variables);
