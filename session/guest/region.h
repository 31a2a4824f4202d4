/* The session's locale and time zone, for the guest and the page worker and all that they start. */
#pragma once

#include <jansson.h>

#include "common/fault.h"

/* Checks that both exist in the session, and then chooses them. NULL means the default. */
int region_choose(const char *locale, const char *timezone, struct fault *fault);

/* Writes the time zone under /etc. It follows links, so call it before any command has run. */
int region_install(struct fault *fault);

/* As "de-CH" and "Europe/Zurich". */
const char *region_locale(void);
const char *region_timezone(void);

/* Sets LANG and TZ in an object of variables. The defaults leave an image's alone, and need no TZ.
 */
void region_set_variables(json_t *variables);

#define REGION_LOCALE_DEFAULT "en-US"
#define REGION_TIMEZONE_DEFAULT "UTC"
