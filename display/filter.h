/* The system calls that the display may make. */
#pragma once

/* For good. Call it before the loop is first used, so that libuv learns what it has to avoid. */
int filter_load(void);
