/*
 * A session's two deadlines: `ttl_s` from its commit, and `idle_s` from its last use. They are the
 * keeper's, so that they hold with no manager, and they run on while the session is paused.
 */
#pragma once

#include "common/peer.h"

/* reason is "expired" or "idle". */
typedef void lifetime_over_fn(void *context, const char *reason);

void lifetime_init(lifetime_over_fn *on_over, void *context);
void lifetime_finish(void);

/* Takes `ttl_s` and the optional `idle_s` from params, or neither. Nothing counts yet. */
int lifetime_parse(const json_t *params, struct fault *fault);

/* Both count from now. */
void lifetime_start(void);

/* The method session.extend. */
void lifetime_on_extend(struct peer_call *call);

/* Sets `expires_at` and `idle_s` in description. */
void lifetime_describe(json_t *description);

/* The session counts as used until ahead_ms from now. */
void lifetime_touch(uint64_t ahead_ms);

/* The method keeper.use. A manager that hangs up has stopped using the session. */
void lifetime_on_use(struct peer_call *call, void *context);
void lifetime_on_hangup(const struct peer *peer);
