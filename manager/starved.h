/* The `out_of_memory` of a command's result. The keeper knows, from the kernel's own count. */
#pragma once

#include "manager/session.h"

/*
 * Sets result's `out_of_memory` to whether its `exit_code` is a failure and a process has been
 * killed for memory since that time. Calls on_done, which may be at once, and borrows result until
 * then.
 */
void starved_fill(struct session *session, double since, json_t *result, loop_fn *on_done,
		  void *context);
