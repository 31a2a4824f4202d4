/*
 * Opens the tabs again that a browser had when it died, and then raises `restarted`. Chromium's own
 * record of them is written seconds late, so we keep one, in a file that outlasts this process.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* After browser_start. has_predecessor: an earlier page worker has taken its browser with it. */
void revive_start(bool has_predecessor);

/* The browser is about to be closed on purpose, and is to get its tabs back all the same. */
void revive_keep_tabs(void);

/* Whether this browser has been given its tabs, or was to get none. */
bool revive_is_done(void);

/*
 * Borrows a list of the tabs from Target.getTargets. No event tells that another tab has come to
 * the front, so whoever has such a list anyway passes it on.
 */
void revive_note_tabs(const json_t *result);
