/* The method browser.upload: gives files to a file input, or to the chooser that a click opens. */
#pragma once

#include "common/peer.h"

void upload_files(struct peer_call *call, void *context);
