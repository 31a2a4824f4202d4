/* What the display and the proxy may ask of the keeper, since they can open nothing themselves. */
#pragma once

#include "common/peer.h"

/* Their context is the struct session. */
extern const struct peer_method broker_display_methods[];
extern const struct peer_method broker_proxy_methods[];

/* Sets who is told how many more connections the proxy has denied. */
void broker_on_denials(void (*on_denials)(json_int_t count, void *context), void *context);
