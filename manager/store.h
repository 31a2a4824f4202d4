/* The manager cannot read the store. It has the launcher start a process that can. */
#pragma once

#include "manager/call.h"

/* Passes the call on, and answers it. Calls that overlap share one process. */
void store_forward(struct call *call);

/* Fails the calls that wait. */
void store_finish(void);
