/* The method browser.shot: a page as its renderer draws it, whatever is on the screen. */
#pragma once

#include "common/peer.h"

void shot_take(struct peer_call *call, void *context);
