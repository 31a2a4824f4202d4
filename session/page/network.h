/*
 * Chromium's events about a page's requests, as entries of browser.network. `requests` is an object
 * of the caller's, empty at first, in which these keep what has no answer yet.
 */
#pragma once

#include <jansson.h>

/* The fields of an entry, which the caller owns, if the event settles a request. Else NULL. */
json_t *network_digest(json_t *requests, const char *method, const json_t *params);

/* The oldest of those with no answer, in a list that the caller owns. */
json_t *network_list_pending(json_t *requests);
