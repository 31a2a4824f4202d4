/* A connection that has shown a credential. It counts against the budget, and ends with that. */
#pragma once

#include "common/fault.h"
#include "manager/access.h"

/* Called at most once, from the loop or from visit_dismiss_revoked. It must free no visit. */
typedef void visit_dismiss_fn(void *context, const struct fault *fault);

struct visit *visit_new(const struct grant *grant, visit_dismiss_fn *on_dismiss, void *context);
void visit_free(struct visit *visit);

struct session;

/* Dismisses each visit whose ticket that session has revoked. */
void visit_dismiss_revoked(const struct session *session);
