/* The methods browser.click, browser.hover and browser.scroll_to. */
#pragma once

#include "common/peer.h"

void pointer_click(struct peer_call *call, void *context);
void pointer_hover(struct peer_call *call, void *context);
void pointer_scroll_to(struct peer_call *call, void *context);
