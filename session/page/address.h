/* What someone gives as a page's address, made into a URL as an address bar would. */
#pragma once

#include "common/fault.h"

/*
 * A bare host name gets https, or http if it is the session's own loopback, and an absolute path
 * gets file. Chromium judges the rest of the URL. The caller frees *ret.
 */
int address_complete(const char *given, char **ret, struct fault *fault);
