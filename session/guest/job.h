/* A call that is served by a child with the rights of agent, and so may block. */
#pragma once

#include "common/buffer.h"
#include "common/peer.h"

/*
 * In the child: the socket that came with the call, if one did. Such a job has no time limit, since
 * the manager closes the socket when the transfer stalls.
 */
#define JOB_STREAM_FD 4

/* In the child: GUEST_FD_ORIGINAL. */
#define JOB_ORIGINAL_FD 5

/* Runs in the child. Fills in result, an empty object, and tail; or sets a fault. */
typedef int job_fn(const struct peer_call *call, json_t *result, struct buffer *tail,
		   struct fault *fault);

/* Takes call, from within its handler, and answers it. */
void job_start(struct peer_call *call, job_fn *work);
