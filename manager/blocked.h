/* The `blocked` of a result: which hosts the proxy has denied while a call ran. */
#pragma once

#include "manager/session.h"

/*
 * Sets result's `blocked` to the hosts denied since that time, or to none if the proxy does not
 * say, and calls on_done, which may be at once. result is borrowed until then.
 */
void blocked_fill(struct session *session, double since, json_t *result, loop_fn *on_done,
		  void *context);
