/*
 * Tickets that have been taken back. The keeper's record holds them, so that the next manager
 * refuses them too:
 *
 *   revoked      From a ticket's identity to its expiry, after which it need not be remembered.
 *   key_number   How often all tickets have been revoked at once, by a change of `key`.
 *   url_nonces   From a role to the nonce of the ticket in the session's URLs.
 */
#pragma once

#include "manager/call.h"

#define REVOKED_MAX 1024

/* Sets forbidden if grant comes from a ticket that this session has revoked. */
int revocation_check(const struct session *session, const struct grant *grant, struct fault *fault);

/* The same until that ticket is revoked. */
const char *revocation_url_nonce(const struct session *session, enum role role);

/* Runs session.revoke. */
void revocation_run(struct call *call);
