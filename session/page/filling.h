/* The method browser.fill. world/fill.js does the work. */
#pragma once

#include "common/peer.h"

void filling_fill(struct peer_call *call, void *context);
