/* Which parameters of session.create are fixed when a session is warmed. A claim sets the rest. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* A new object with what warming uses of params: nothing of a policy, a secret or a page. */
json_t *likeness_new(const json_t *params);

/* Whether a session that was warmed with `like` can become the one that params describe. */
bool likeness_fits(const json_t *like, const json_t *params);
