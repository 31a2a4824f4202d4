/*
 * Gets a page to let go of its renderer, which the next page may need. Its pending navigation is
 * stopped, its dialog dismissed and its endless script ended.
 */
#pragma once

#include "common/loop.h"
#include "session/page/tabs.h"

struct eviction;

/*
 * With may_kill, a page that still holds on loses its renderer. on_done is called once, and never
 * from within this. The owner frees the eviction at the latest when the tab's page is detached.
 */
struct eviction *eviction_start(struct tab *tab, bool may_kill, loop_fn *on_done, void *context);
void eviction_free(struct eviction *eviction);
