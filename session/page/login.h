/*
 * What a snapshot needs of the browser to keep its logins. Chromium writes cookies 30 s late, and
 * drops those without an expiry at its next start, so we keep a copy in the profile. That follows
 * the pages' traffic, since a browser that is paused or hung cannot be asked.
 */
#pragma once

#include "common/peer.h"
#include "session/page/cdp.h"

/* In a new session, the first browser gets the cookies of a copy that is there, in place of its
 * own. */
void login_init(bool is_new_session);

/* For browser.c, which loads no page while login_is_restoring. cdp is valid until login_stop. */
void login_start(struct cdp *cdp);
bool login_is_restoring(void);
void login_on_event(const char *method);
void login_stop(bool has_crashed);

/* Serves page.save: answers once the profile's files have all that pages had stored before. */
void login_on_save(struct peer_call *call, void *context);
