/* What session.get and session.list tell about sessions, from what their keepers say. */
#pragma once

#include "manager/call.h"

/* Answers with call->session, of which `description` is the keeper's account. */
void describe_reply(struct call *call, json_t *description);

void describe_one(struct call *call);
void describe_all(struct call *call);

/* The ticket that URLs carry for that role. The caller frees it. */
char *describe_ticket(const struct session *session, enum role role);
