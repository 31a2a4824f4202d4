/* What session.get and session.list tell about sessions, from what their keepers say. */
#pragma once

#include "manager/call.h"

/* Answers with call->session, of which `description` is the keeper's account. */
void describe_reply(struct call *call, json_t *description);

void describe_one(struct call *call);
void describe_all(struct call *call);
