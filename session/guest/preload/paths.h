/* Where the guest puts the libraries of this folder in a session. */
#pragma once

#define PRELOAD_XVFB_PATH "/etc/deskbox/xvfb.so"
#define PRELOAD_CHROMIUM_PATH "/etc/deskbox/chromium.so"
