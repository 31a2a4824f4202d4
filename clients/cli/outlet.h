/*
 * Standard input and output on the loop. They stay blocking, because the user's shell shares that
 * flag, and yet a reader that has stopped does not keep this process from its signals.
 */
#pragma once

#include "common/buffer.h"
#include "common/loop.h"

/* As watch_new with no events, but fd keeps its flags. NULL for a file, which is always ready. */
struct watch *outlet_watch(int fd, watch_fn *on_ready, void *context);

/* Writes and consumes as much as fd takes without waiting. */
int outlet_write(int fd, bool is_file, struct buffer *bytes);
