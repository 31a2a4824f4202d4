/*
 * Brings the list of tabs.h up to date, with its active tab. Chromium does not say which of several
 * windows is in front, so then their pages are asked which has the keyboard. If none has, or
 * several claim it, the tab that last came to the front stays active.
 */
#pragma once

#include "common/loop.h"

struct survey;

/* While the browser is ready. on_done is called once, never from within this, and may free it. */
struct survey *survey_start(loop_fn *on_done, void *context);

/* Accepts NULL. Its owner calls this at the latest when the browser exits. */
void survey_free(struct survey *survey);
