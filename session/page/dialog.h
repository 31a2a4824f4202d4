/* The method browser.dialog. Nothing else of ours answers one, so CDP clients may too. */
#pragma once

#include "common/peer.h"

void dialog_answer(struct peer_call *call, void *context);
