/* The method page.open: shows a URL in the first tab, and answers once it is on the screen. */
#pragma once

#include "common/peer.h"

void open_page(struct peer_call *call, void *context);
