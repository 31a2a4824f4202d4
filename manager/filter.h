/* The system calls that the manager may make. */
#pragma once

/* For good. Call it before any thread is started. */
int filter_load(void);
