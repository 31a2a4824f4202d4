/* Puts each text that is copied in the session on the desk, for the viewers that may have it. */
#pragma once

#include "display/hands.h"

/* It lasts as long as the process, and so must its arguments. `own` serves the worker's text. */
void mirror_start(struct xlink *link, struct desk *desk, const struct selection *own,
		  const struct hands *hands);
