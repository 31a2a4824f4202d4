/* The `setup` script of session.create. */
#pragma once

#include "manager/session.h"

/* Runs that of params, and calls on_done once, perhaps at once. fault is NULL if it succeeded. */
void setup_run(struct session *session, const json_t *params,
	       void (*on_done)(void *context, const struct fault *fault), void *context);
