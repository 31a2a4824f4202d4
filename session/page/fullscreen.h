/* In a headless session, keeps each of the browser's windows in fullscreen, which has no toolbar.
 */
#pragma once

#include <stdbool.h>

void fullscreen_start(void);

/* Whether a window has been mapped since the browser started. */
bool fullscreen_has_window(void);
