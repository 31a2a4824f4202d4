/* The events `action` and `exec`, which tell viewers what the agent does. */
#pragma once

#include "manager/call.h"

/* The longest that a text in one of them is, in bytes. */
#define ACTIVITY_TEXT_MAX 1024

/* As a call starts to run. It does nothing for one that raises no event. */
void activity_begin(struct call *call);

/* With the worker's result, or with a fault. Only the first of these for a call counts. */
void activity_end(struct call *call, const json_t *result, const struct fault *fault);
