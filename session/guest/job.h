/* A call that is served by a child with the rights of agent, and so may block. */
#pragma once

#include "common/buffer.h"
#include "common/peer.h"

/* Runs in the child. Fills in result, an empty object, and tail; or sets a fault. */
typedef int job_fn(const struct peer_call *call, json_t *result, struct buffer *tail,
		   struct fault *fault);

/* Takes call, from within its handler, and answers it. */
void job_start(struct peer_call *call, job_fn *work);
