/* Chromium's command line. Of what a caller sends, only the checked locale is part of it. */
#pragma once

#include "session/guest/daemon.h"

/* A daemon's exec: link_fd becomes both directions of the debugging pipe. */
int chromium_exec(const struct daemon *daemon, int link_fd);
