/* The methods that list, open, switch and close tabs. Each answers with the list. */
#pragma once

#include "common/peer.h"

void strip_list(struct peer_call *call, void *context);
