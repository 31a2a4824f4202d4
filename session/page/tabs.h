/*
 * The browser's tabs. We stay attached to each one's page, to know what would keep it from
 * answering.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "session/page/cdp.h"

struct tab {
	TAILQ_ENTRY(tab) link;
	char *name; /* As the API has it: "tab_3". No other tab of the session ever gets it. */
	char *id;
	char *tab_session;

	/* From the latest list. info is its entry there, or NULL. Each window shows one tab. */
	json_t *info;
	bool is_shown;
	bool is_closing; /* It no longer counts as listed. */
	uint64_t rank;	 /* Of the tabs that are shown, the one with the highest is active. */

	/* NULL until we are attached to its page. The page's id is also that of its main frame. */
	char *page_id;
	char *session;

	/* Until the new document arrives, Chromium holds back calls to the page. */
	bool navigating;
	json_t *dialog; /* The one that is open, as the API has it, or NULL. */
	bool crashed;
	bool is_doomed;	       /* We are ending its renderer, so that is no news. */
	json_int_t stuck_call; /* While this call has no answer, the page is too busy to ask. */
	uint64_t stuck_since_ms;
};

/* All are optional, and none may add an observer. */
struct tabs_observer {
	/* tab->session is new. What this tells it arrives before a pop-up runs a script. */
	void (*on_attach)(struct tab *tab);

	/* tab->session is about to be forgotten: its tab has closed, or the browser has gone. */
	void (*on_detach)(struct tab *tab);

	/* A tab's state has changed, or the browser has gone or come. */
	void (*on_change)(void);

	TAILQ_ENTRY(tabs_observer) link;
};

/* After browser_start and before its other clients, so that an event finds the tabs up to date. */
void tabs_start(void);

/* Borrows observer for good. Before the loop runs. */
void tabs_observe(struct tabs_observer *observer);

/* NULL while the browser is not ready. */
struct cdp *tabs_cdp(void);

/* A call whose answer nobody wants, while the browser is ready. Takes params. */
void tabs_tell(const char *session, const char *method, json_t *params);

/* Parameters for Target.setAutoAttach. With `waits`, a new target runs only once it is told to. */
json_t *tabs_attach_params(const char *type, bool waits);

/* Parameters for Page.createIsolatedWorld, in the main frame of a tab that we are attached to. */
json_t *tabs_world_params(const struct tab *tab);

/* A tab is valid until the loop next runs. Each of these gives NULL if there is none. */
struct tab *tabs_find(const char *id);
struct tab *tabs_find_by_name(const char *name);
struct tab *tabs_find_by_session(const char *session); /* That of the tab, or of its page. */

/* The parameters of Target.getTargets for a list of tabs, and whether a window shows an entry. */
json_t *tabs_list_params(void);
bool tabs_is_shown(const json_t *target);

/* Borrows such a list. No event tells which tab is shown, so the rest go by the latest one. */
void tabs_note_list(const json_t *result);

/* The tabs from the oldest on. previous is NULL for the first. */
struct tab *tabs_next(const struct tab *previous);
struct tab *tabs_active(void);
size_t tabs_count(void);

/* While the print preview is open, the page under it is stopped as behind a dialog. */
bool tabs_is_printing(void);

/* `tab`, `url` and `title`, in an object that the caller owns. */
json_t *tabs_describe(const struct tab *tab);

/* Its window has come to the front. */
void tabs_bring_forward(struct tab *tab);

/* It goes without a question from its page, but not at once. */
void tabs_close(struct tab *tab);

/* Whether nothing that we know of would hold back a call to its page. */
bool tabs_can_answer(const struct tab *tab);

/* Sets stuck_call until the page answers again. */
void tabs_mark_stuck(struct tab *tab);
