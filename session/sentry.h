/*
 * Raises the event `limit`, from what the kernel counts for the session's cgroups and disk.
 *
 * The kernel reports that memory or pids have run out, but not a full disk or a throttled CPU. So
 * the sentry looks after each sign of life, and goes on looking only while the session uses CPU.
 */
#pragma once

#include "common/peer.h"
#include "session/session.h"

/* Borrows session, which has started, until sentry_finish. */
void sentry_start(const struct session *session);
void sentry_finish(void);

/* At a claim: what the session met while warming is no news to its caller. */
void sentry_forget(void);

/* Something has happened in the session. Before sentry_start this does nothing. */
void sentry_stir(void);

/* The manager's method keeper.starved: has a process been killed for memory after `since`? */
void sentry_on_starved(struct peer_call *call, void *context);
