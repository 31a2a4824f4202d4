/* The methods browser.read and browser.text: a stretch of the page's tree, or of its text. */
#pragma once

#include "common/peer.h"

void reading_read(struct peer_call *call, void *context);
void reading_text(struct peer_call *call, void *context);
