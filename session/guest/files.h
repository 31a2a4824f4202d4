/* Whole files. Each function is a job_fn: it blocks, and uses the caller's rights. */
#pragma once

#include "common/buffer.h"
#include "common/peer.h"

/* The contents go through the socket that came with the call: see common/transfer.h. */
int files_read(const struct peer_call *call, json_t *result, struct buffer *tail,
	       struct fault *fault);
int files_write(const struct peer_call *call, json_t *result, struct buffer *tail,
		struct fault *fault);

int files_symlink(const struct peer_call *call, json_t *result, struct buffer *tail,
		  struct fault *fault);
