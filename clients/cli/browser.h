/* Opening a URL that holds a ticket in the user's own browser. */
#pragma once

#include <stdbool.h>

/* Whether a person at a terminal, with a display, is running this. */
bool browser_is_wanted(void);

/*
 * Every local user can read a command line, so xdg-open is not given the URL. It is given a page
 * that leads there, NAME.html in the user's private runtime directory. Does not wait for it.
 */
int browser_open(const char *url, const char *name);
