/*
 * The desktop: Xvfb, the window manager once Xvfb is ready, and the page worker, which starts
 * beside Xvfb unless a setup script holds it back. Whichever ends is started again, and when that
 * is Xvfb, so are the others.
 */
#pragma once

#include <signal.h>

#include "common/peer.h"

/* The guest sends it to the page worker when the taskbar's browser button is pressed. */
#define DESKTOP_BROWSER_SIGNAL SIGUSR1

/* And this one when a headless session's window has been mapped, or has left fullscreen. */
#define DESKTOP_WINDOW_SIGNAL SIGUSR2

/* The page worker's arguments: the locale, the time zone, the kind, and after its first run this.
 */
#define DESKTOP_PAGE_RESTARTED "restarted"

/* Takes call, and answers it once windows can open. After an error nothing runs. Call it once. */
void desktop_start(struct peer_call *call, bool headless, int width, int height);

/* Called before desktop_start, this keeps the browser from starting until desktop_on_browse. */
void desktop_hold_browser(void);
void desktop_on_browse(struct peer_call *call, void *context);
