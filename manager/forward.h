/* Calls that a session's worker serves. */
#pragma once

#include "manager/call.h"

/* Sends the call to the method's worker, checks what that says, and answers with it. */
void forward_call(struct call *call);

/* Fails a call with a worker's fault, or with session_ended if that turns out to be the cause. */
void forward_fail(struct call *call, const struct fault *fault);
