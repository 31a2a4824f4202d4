/* The browser's tabs. We stay attached to each one's page, to know what would keep it from
 * answering. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "session/page/cdp.h"

struct tab {
	LIST_ENTRY(tab) link;
	char *id;
	char *tab_session;

	/* NULL until we are attached to its page. The page's id is also that of its main frame. */
	char *page_id;
	char *session;

	bool navigating; /* Until the new document arrives, Chromium holds back calls to the page.
			  */
	bool has_dialog;
	bool crashed;
	json_int_t stuck_call; /* While this call has no answer, the page is too busy to ask. */
	uint64_t stuck_since_ms;
};

/* on_change is told when a tab's state has changed, or the browser has gone or come. */
void tabs_start(void (*on_change)(void));

/* NULL while the browser is not ready. */
struct cdp *tabs_cdp(void);

/* Valid until the loop next runs. NULL if there is none. */
struct tab *tabs_find(const char *id);

/* The parameters of Target.getTargets for a list of tabs, and whether one of those is in front. */
json_t *tabs_list_params(void);
bool tabs_is_active(const json_t *target);

/* Sets stuck_call until the page answers again. */
void tabs_mark_stuck(struct tab *tab);
