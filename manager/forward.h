/* Calls that a session's worker serves. */
#pragma once

#include "manager/call.h"

/* Sends the call to the method's worker, checks what that says, and answers with it. */
void forward_call(struct call *call);

/* Checks a worker's answer to a call against the method's declaration. The caller owns *ret. */
int forward_check(const struct call *call, const struct peer_answer *answer, json_t **ret,
		  struct fault *fault);

/* Fails a call with a worker's fault, or with session_ended if that turns out to be the cause. */
void forward_fail(struct call *call, const struct fault *fault);

/* The same for what is not a call. Hold session until on_explained, which may be at once. */
typedef void forward_explained_fn(void *context, const struct fault *fault);
void forward_explain(struct session *session, const struct fault *fault,
		     forward_explained_fn *on_explained, void *context);
