/* The system calls that the manager may make. */
#pragma once

/*
 * Refuses what newer libraries would open as they start, and can do without: libuv's io_uring,
 * whose work no filter sees, and the socket on which libwebsockets follows the host's routes. Call
 * it before the loop is first used, and after the last program has been started.
 */
int filter_load_early(void);

/* For good. Call it before any thread is started. */
int filter_load(void);
