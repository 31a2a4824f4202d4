/* The size of the X server's screen, set by RandR. These calls block, and so are for a child. */
#pragma once

#include "common/limits.h"

/*
 * What Xvfb starts with, since it can only shrink from there. No screen has that extra row, so the
 * display worker can tell a server that has not been given its size yet.
 */
#define XSIZE_START_WIDTH SCREEN_WIDTH_MAX
#define XSIZE_START_HEIGHT (SCREEN_HEIGHT_MAX + 1)

#define XSIZE_DPI 96

/* Gives a new server its size, with the pointer in the middle. Any other is left as it is. */
int xsize_begin(int width, int height);

/*
 * Sets the size, and then waits until the windows have followed, as xfollow.h says. Returns
 * -ECONNREFUSED if no server runs.
 */
int xsize_change(int width, int height);
