/*
 * A process's output on its way to one client, as the notifications exec.output and exec.exit. The
 * manager asks the guest for one piece at a time, and only while the client is not behind. So it
 * holds no output itself, and the guest cannot send faster than the client reads.
 */
#pragma once

#include "manager/call.h"

/* Runs exec.start or exec.attach. A client that came by POST follows nothing. */
void follower_start(struct call *call);

/* Runs exec.detach. */
void follower_detach(struct call *call);
