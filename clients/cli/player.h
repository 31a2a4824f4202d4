/* The page that plays a recording: the files of clients/web and the recording, in one document. */
#pragma once

#include "clients/cli/reel.h"

/* Writes the page to fd, a piece at a time. Returns 0 or a negative errno. */
int player_write(int fd, const struct reel *reel);
