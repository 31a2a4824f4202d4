/* The manager's calls, and the settings that they put in force. */
#pragma once

#include "proxy/gateway.h"
#include "proxy/memory.h"

/* The context of control_methods. */
struct control {
	struct proxy *proxy;
	struct gateway *gateway;
	struct memory *memory;
};

extern const struct peer_method control_methods[];

/* Takes up the settings of an earlier proxy, if there was one. */
int control_restore(struct control *control, struct fault *fault);
