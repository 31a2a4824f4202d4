/* Shows the screen to VNC viewers, from a thread of its own. */
#pragma once

#include "display/capture.h"
#include "display/remote.h"

struct vnc;

/* It lasts as long as the process. The thread starts with the first viewer. */
int vnc_new(struct xlink *link, struct capture *capture, struct remote *remote, struct vnc **ret);

/* Takes call, a vnc.attach. */
void vnc_attach(struct vnc *vnc, struct peer_call *call);
