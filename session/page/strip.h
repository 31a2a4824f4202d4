/* The methods browser.tabs, .switch, .close and .restart. Each answers with the list of tabs. */
#pragma once

#include "common/peer.h"

void strip_list(struct peer_call *call, void *context);
void strip_switch(struct peer_call *call, void *context);
void strip_close(struct peer_call *call, void *context);
void strip_restart(struct peer_call *call, void *context);

/* That list, which the caller owns. */
json_t *strip_describe(void);
