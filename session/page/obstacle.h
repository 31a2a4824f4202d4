/* What keeps a call from a tab's page, in words that say what to do about it. */
#pragma once

#include "common/fault.h"
#include "session/page/tabs.h"

/* Fails if the page cannot answer: it has crashed, or is stopped by a dialog. */
int obstacle_check(const struct tab *tab, struct fault *fault);

/* Each of these sets the fault. The first lists the tabs that there are. */
void obstacle_unknown_tab(const char *name, struct fault *fault);
void obstacle_silence(const struct tab *tab, struct fault *fault);
