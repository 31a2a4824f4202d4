/* The file methods that need nothing but a job. */
#pragma once

#include "common/peer.h"

/* A peer's on_unlisted: starts the job of that name, or fails the call as unknown. */
void filejobs_on_call(const char *method, struct peer_call *call, void *context);
