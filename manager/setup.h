/* The `setup` script of session.create. */
#pragma once

#include "manager/call.h"

#define SETUP_SIZE_MAX MIB

/* Runs it in call->session, and calls on_done once, perhaps at once. fault is NULL if it succeeded.
 */
void setup_run(const struct call *call, void (*on_done)(void *context, const struct fault *fault),
	       void *context);
