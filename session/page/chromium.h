/* Chromium's command line. Of what a caller sends, only the checked locale is part of it. */
#pragma once

#include "session/guest/daemon.h"

/* Call it before the browser first starts. */
void chromium_choose(bool headless);

/* Whether the screen is to hold the page alone. Chromium's own headless mode is never used. */
bool chromium_is_headless(void);

/* A daemon's exec: link_fd becomes both directions of the debugging pipe. */
int chromium_exec(const struct daemon *daemon, int link_fd);
