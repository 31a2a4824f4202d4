/* The method exec.run. */
#pragma once

#include "common/peer.h"

void exec_run(struct peer_call *call, void *context);
