/* The session's one Chromium. When it dies or is closed, it comes back on the same profile. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "common/fault.h"
#include "session/page/cdp.h"

/*
 * Whoever has work for the browser. Clients are called in the order in which they were added. A
 * callback may be NULL. It may remove its own client, and no other.
 */
struct browser_client {
	/* The window is on the screen. cdp is valid until on_exit. */
	void (*on_ready)(struct cdp *cdp, void *context);
	cdp_event_fn *on_event;
	void (*on_exit)(const struct fault *fault, void *context);
	void *context;

	TAILQ_ENTRY(browser_client) link;
	bool awaits_next; /* It came while the browser was closing. */
};

void browser_start(void);

/* Borrows client. It may call on_ready or on_exit before it returns. */
void browser_add_client(struct browser_client *client);
void browser_remove_client(struct browser_client *client);

/*
 * It has agreed to close, but goes on answering for a while. Clients added from now on wait for the
 * next one. If it does not end, it is killed.
 */
void browser_expect_exit(void);

/* Asks it to save its profile and exit, and expects that. One that is just starting goes on. */
void browser_close(void);

/* Whether it last ended by a crash, and not by being closed. */
bool browser_has_crashed(void);

/* Brings the browser to the front with a new tab, or starts it at once if it is not running. */
void browser_show(void);
