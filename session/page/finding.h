/* The method browser.find: the best of the matches that each frame has. */
#pragma once

#include "common/peer.h"

void finding_find(struct peer_call *call, void *context);
