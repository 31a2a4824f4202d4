/* Shares a loop out over threads that last only as long as it does. */
#pragma once

#include <stddef.h>

#define PARALLEL_LANES_MAX 4

/* No two calls that run at the same time have the same lane, so it can choose scratch memory. */
typedef void parallel_fn(void *context, size_t index, size_t lane);

/*
 * Calls work once for each index below count, and returns when all calls have. `pixels` is how
 * many they handle in all: a loop that is too short to repay a thread runs on the caller's alone.
 */
void parallel_for(size_t count, size_t pixels, parallel_fn *work, void *context);
