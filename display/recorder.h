/* Follows the screen's changes into the session's recording, from when the keeper has one. */
#pragma once

#include "display/capture.h"

/* It lasts as long as the process. */
void recorder_start(struct peer *keeper, struct xlink *link, struct capture *capture);
