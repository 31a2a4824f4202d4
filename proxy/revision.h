/*
 * The calls that show and change the policy of a live session. A change waits for the keeper to
 * open its ports, so changes take turns: each builds on the one before, and applies whole or not
 * at all. The context of each is the struct control.
 */
#pragma once

#include "common/peer.h"

void revision_on_get(struct peer_call *call, void *context);
void revision_on_set(struct peer_call *call, void *context);
void revision_on_edit(struct peer_call *call, void *context);
void revision_on_answer(struct peer_call *call, void *context);
