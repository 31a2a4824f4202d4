/* A socket of this machine, relayed to the `ports` route. Either direction may end first. */
#pragma once

#include "clients/cli/endpoint.h"

/* fault is NULL unless the manager refused or broke off the connection. */
typedef void link_end_fn(const struct fault *fault);

/*
 * route has to ask for half_close. Takes fd; with a negative one the far side only sees the end.
 * The link frees itself, and then calls on_end.
 */
void link_start(const struct endpoint *endpoint, const char *route, int fd, link_end_fn *on_end);
