/* What the display and the proxy may ask of the keeper, since they can open nothing themselves. */
#pragma once

#include "common/peer.h"

/* Their context is the struct session. */
extern const struct peer_method broker_display_methods[];
extern const struct peer_method broker_proxy_methods[];
