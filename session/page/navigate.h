/* The methods browser.navigate and browser.open. */
#pragma once

#include "common/peer.h"

void navigate_tab(struct peer_call *call, void *context);
void navigate_new_tab(struct peer_call *call, void *context);
