/* The method page.await: answers when the pages in front have had their input, or have loaded. */
#pragma once

#include "common/peer.h"

/* After tabs_start. */
void await_start(void);

void await_page(struct peer_call *call, void *context);
