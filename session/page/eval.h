/* The method browser.eval. Its tail is the JSON of an array that holds the value. */
#pragma once

#include "common/peer.h"

void eval_expression(struct peer_call *call, void *context);
