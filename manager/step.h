/* Running a `step`: its actions, the wait, and the picture. */
#pragma once

#include "manager/call.h"

/* Checks each action as its own method would, and fills in its defaults. */
int step_prepare(struct call *call, struct fault *fault);

void step_run(struct call *call);
