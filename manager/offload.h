/* Work that would hold up the loop, done on libuv's thread pool. */
#pragma once

#include "common/limits.h"
#include "common/loop.h"

/* jansson takes about 20 ms over a MiB, so up to here it costs the loop little more than 1 ms. */
#define OFFLOAD_SIZE_MIN (64 * KIB)

/* Runs work on another thread, and then on_done on the loop's. */
void offload(loop_fn *work, loop_fn *on_done, void *context);
