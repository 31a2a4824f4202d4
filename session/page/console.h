/* Chromium's events about a page's console, as entries of browser.console. */
#pragma once

#include <jansson.h>

/* The fields of an entry, which the caller owns, or NULL for any other event. */
json_t *console_digest(const char *method, const json_t *params);
