/* In a headless session, keeps each of the browser's windows in fullscreen, which has no toolbar.
 */
#pragma once

#include <stdbool.h>

#include "session/page/cdp.h"

void fullscreen_start(void);

/* Call it until it is true: the first window is mapped, and its page has the keyboard. */
bool fullscreen_prepare(struct cdp *cdp);
