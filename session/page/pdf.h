/* The method browser.pdf. */
#pragma once

#include "common/peer.h"

void pdf_print(struct peer_call *call, void *context);
