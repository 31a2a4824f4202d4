/*
 * Gives every page the session's locale as the default of Intl. Chromium by itself takes that from
 * the translation of its menus, and so could not tell de-CH from de-DE, or either from en-US where
 * the translations are not installed.
 */
#pragma once

#include "session/page/cdp.h"

/* For each new Chromium, before it opens a page. With the default locale it does nothing. */
void intl_start(struct cdp *cdp);

/* Wants every event of that Chromium. */
void intl_on_event(const char *session, const char *method, const json_t *params);
